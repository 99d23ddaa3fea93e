"""The SQLite file that agents share, and the upkeep of a workspace on disk."""
