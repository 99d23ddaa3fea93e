"""Saying why: what keeps a cause from having a working branch, and what Highway makes of one case."""
