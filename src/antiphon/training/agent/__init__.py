"""Tunes the built-in LLM to call tools."""
