"""Keeping secrets and personal data out of the workspace: redaction on the way in, and forgetting afterwards.

`finding/` says where they stand in a value, and `redaction` puts `pseudonyms` there. `doubt` keeps a Story from
concluding anything from a pseudonym. `skills` keeps secrets out of skills, which take them from the `environment`.
"""
