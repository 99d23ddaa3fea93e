"""Verdicts as teams really give them: in a sheet of tickets, and in prose."""
