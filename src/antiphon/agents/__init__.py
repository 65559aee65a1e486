"""Agents as files: their format, and how a mistake in one is reported."""
