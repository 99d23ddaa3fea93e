"""A synthetic shop's recommendation feed. Every user, item and complaint in it is made up from a seed."""
