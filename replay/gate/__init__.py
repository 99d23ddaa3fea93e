"""The gate: the replay that a draft must pass to enter the catalog. `verdict.py` is the whole acceptance rule."""
