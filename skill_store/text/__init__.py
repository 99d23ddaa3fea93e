"""Reading text as people and tools write it: files, sheets, times and words."""
