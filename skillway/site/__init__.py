"""The review site and the HTTP endpoints, on the same functions as the command line."""
