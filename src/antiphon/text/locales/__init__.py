"""Reading rules: a module or a folder for each language, and plain rules for any other."""
