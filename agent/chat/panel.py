"""The status panel that opens every reply."""

from collections.abc import Iterator, Sequence
from typing import Any

from agent.chat.ticket import BASICS, Ticket
from agent.chat.wording import phrase
from skill_store.tools.actions import Action

SHOWN = 3


def _short(value: Any, limit: int = 110) -> str:
    text = " ".join((", ".join(value) if isinstance(value, list) else str(value)).split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def understanding(ticket: Ticket) -> str:
    """Written afresh from what stands now."""
    if ticket.understanding:
        return ticket.understanding
    parts = (
        ("to test", [] if ticket.conclusion else ticket.hypotheses[:1]),
        ("so far", ticket.found[-SHOWN:]),
        ("excluded", ticket.ruled_out[-SHOWN:]),
    )
    sentences = [
        phrase(ticket.language, key, "; ".join(_short(item, 90).rstrip(".。…") for item in items))
        for key, items in parts
        if items
    ]
    return " ".join(sentences) or phrase(ticket.language, "nothing yet")


def _rows(ticket: Ticket, actions: Sequence[tuple[Action, dict[str, Any]]]) -> Iterator[str]:
    def word(key: str) -> str:
        return phrase(ticket.language, key)

    for field in (*BASICS, "ids", "times", "error_codes", "versions", "stack_trace"):
        if (value := getattr(ticket, field)) or field in BASICS:
            shown = word("unknown") if not value else word(value) if field == "intent" else _short(value)
            yield f"{word(field)}: {shown}" + f" ({word('confirmed')})" * (field in ticket.confirmed)
    if ticket.intent in (None, "consult"):
        return
    for action, args in actions[:SHOWN]:
        yield f"{word('action')} {action.tool}: {_short(action.guidance, 90)}"
        for name, spec in action.inputs.items():
            state = f"[x] {name} = {_short(args[name], 40)}" if name in args else f"[ ] {name}: {word('missing')}"
            kind = word("required" if name in action.required_inputs else "optional")
            yield f"  {state} ({kind}) {_short(spec.get('description', ''), 70)}".rstrip()
    yield f"{word('understanding')}: {understanding(ticket)}"


def panel(ticket: Ticket, actions: Sequence[tuple[Action, dict[str, Any]]]) -> str:
    """`actions` are the candidates, each with the arguments known for it."""
    return "\n".join([f"┌─ {phrase(ticket.language, 'status')}", *(f"│ {row}" for row in _rows(ticket, actions)), "└─"])
