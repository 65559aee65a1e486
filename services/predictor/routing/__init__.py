"""Words to calls: which tools a request needs, and when to guess."""
