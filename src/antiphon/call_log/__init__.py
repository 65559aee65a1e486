"""The call log's database, in SQLite or PostgreSQL."""
