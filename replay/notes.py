"""What a replay ruled out and left open, in the plain words that a live answer has."""

from skill_store.live import account
from skill_store.story.dispatch import Answer


def plain_notes(answer: Answer) -> list[str]:
    return [
        *(f"Ruled out {each}" for each in account.ruled_out(answer)),
        *(f"Left open: {note}" for note in account.left_open(answer)),
    ]


def plain_reason(answer: Answer) -> str:
    """Why it was handed over, if it was."""
    return "" if answer.kept else ". ".join([account.why_handed_over(answer), *plain_notes(answer)])
