"""Reading rules outside English: shared ones, and one module for each language."""
