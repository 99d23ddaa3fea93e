"""The Story language, its one interpreter and the dispatcher."""
