"""Running work beside the caller: within a deadline, or spread over cores."""
