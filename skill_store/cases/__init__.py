"""Cases and their storage: a durable inbox in SQLite, which drains into DuckDB."""
