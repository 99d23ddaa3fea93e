"""Generalizing: from the calls that people made in particular cases to reads that fit any case of the symptom."""
