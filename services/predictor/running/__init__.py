"""Calls to results: the tools, and the cache in front of them."""
