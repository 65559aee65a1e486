"""The pronunciation memory's entries and storage, shared by the SDK and two services."""
