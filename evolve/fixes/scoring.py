"""How findings and goals are weighed."""

MIN_SHAPING = 2
"""A write or a goal is learned from this many cases at least. One case cannot tell a constant from an accident."""
