"""What a rule could rest on, by kind. Each is tried on all cases once, whichever of them a turn then learns from."""
