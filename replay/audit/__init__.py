"""Auditing what was run: whether each run is whole and within policy, and what its conclusion rested on."""
