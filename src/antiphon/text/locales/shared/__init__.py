"""The rules that the languages other than English share, and what each fills in."""
