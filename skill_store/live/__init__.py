"""A live case: its trace, its guarded calls, and the approvals and alerts that it raises."""
