"""A Story as people and other agents read it: in plain words, and as YAML."""
