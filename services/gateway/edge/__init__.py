"""The protocols that clients speak. Each only translates."""
