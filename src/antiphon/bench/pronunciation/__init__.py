"""`bench pronunciation`: whether a taught word is said rightly."""
