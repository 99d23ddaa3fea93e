"""The support engineer's conversation: a state machine in code, with a model for its judgements if one is set."""
