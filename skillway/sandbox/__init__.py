"""Synthetic systems and their histories: a shop's recommendation feed, and a team's services. All come from seeds."""
