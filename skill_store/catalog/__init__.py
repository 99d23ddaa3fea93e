"""The versions of every skill, and which of them is active."""
