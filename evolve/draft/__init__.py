"""Drafting: from rules to a skill that a reviewer can read."""
