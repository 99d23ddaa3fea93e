"""Induction: for each cause, the sign that people saw and the check that they made."""
