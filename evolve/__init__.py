"""The nightly job: prune, generalize, induce, draft, gate, merge."""
