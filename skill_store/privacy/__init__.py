"""Keeping secrets and personal data out of the workspace: redaction on the way in, and forgetting afterwards."""
