"""Cases, replays and reports as text for people."""
