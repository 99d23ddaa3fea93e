"""Reading a reply that only names something, as `billing`, `it's the billing service` and `是 billing` do."""

import re
from collections.abc import Sequence

from skill_store.text.words import STOP_WORDS

_LEAD = (
    r"oh|ah|um|sorry|actually|no|yes|just|probably|maybe|i think|i mean|i meant|make that|try|check|it['’]?s|it is"
    r"|it was|that['’]?s|that is|this is|here it is|is|the|our|for|on|in|about|called"
)
_TAIL = r"one|please|pls|thanks|again|instead|i think|i guess|sorry"
_NO_NAME = re.compile(
    r"(?i)y|yes|ye[ap]h?|n|no|nope|nah|ok(?:ay)?|sure|unsure|dunno|idk|unknown|none|nothing|all|any|both|everything"
    r"|help|huh|hmm+|thanks|skip|stop|wait|continue|not|one|down|broken|slow|failing"
)


def named_in_reply(text: str, name: str, known: Sequence[str] = ()) -> str | None:
    """The value that the reply gives for the input `name`. One that is `known` comes back in its known spelling."""
    noun = "|".join(map(re.escape, {name, name.replace("_", " "), name.removesuffix("_id").replace("_", " ")}))
    reply = re.fullmatch(
        rf"""(?i)(?:(?:{_LEAD}|{noun}|name|id)\b[\s,:=]+|[应该就那个是：，\s])*["'`“]?"""
        rf"""([A-Za-z0-9_](?:[A-Za-z0-9_.@:+-]*[A-Za-z0-9_])?)["'`”]?"""
        rf"""(?:[\s,]+(?:{_TAIL}|{noun})\b|\s*(?:这个|那个|服务|吧|的|啊))*[\s.!?。！？]*""",
        text.strip(),
    )
    if not reply:
        return None
    value = reply[1]
    if spelled := next((each for each in known if each.casefold() == value.casefold()), None):
        return spelled
    if value.lower() in STOP_WORDS or _NO_NAME.fullmatch(value) or re.fullmatch(noun, value, re.IGNORECASE):
        return None
    return value.lower() if known and all(each.islower() for each in known) else value
