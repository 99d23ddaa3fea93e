"""How people report a problem, in English and Chinese. These are facts of the languages, and of no team."""

import re
from functools import lru_cache

from skill_store.text.words import ALARM, STOP_WORDS

_TROUBLE = re.compile(
    r"(?i)\b(?:[45](?:\d\d|xx)s?\b|bug|brok|wrong|weird|odd\b|strange|slow|lag|latenc|stuck|hang|hung|outage|incident|alert"
    r"|alarm|page[ds]\b|firing|problem|issue|trouble|complain|degrad|flak|flap|restart(?:s|ing)\b|spik|drop|leak|late\b"
    r"|timeout|declin|dying|died|why\b|going on|happen|diagnos|investigat|debug|\w+n't\b)"
    r"|挂|慢|卡|崩|坏|故障|问题|报错|排查|不了|不开|不上|不通|为什么|怎么了|怎么回事"
)
_REQUEST = re.compile(
    r"(?i)(?:^|[.?!,:]\s)\W*"
    r"(?:(?:hi|hey|hello|so|quick question|please|pls|kindly|could|can|would|will|you|someone|we|i)\W+)*"
    r"(?:how (?:do|can|to|should|would|does|many|much|often)|who\b|whose\b|where\b|when (?:is|was|will|do|does|did|can)"
    r"|which\b|what(?:'s| is| are) (?:the|our|a|an)\b|what (?:version|does|do|language|port|team)|is there|are there"
    r"|does \S+ (?:support|have|use)|(?:want|need|would like|'d like) (?:to|access|a|an)\b|thanks?\b|thank you|fyi"
    r"|(?:add|give|grant|create|make|set up|rename|move|migrate|upgrade|update|deploy|schedule|plan|send|share|write"
    r"|document|review|remove|delete|rotate|renew|enable|disable|invite|onboard"
    r"|book|explain|tell me about|list|bump|scale)\b)"
    r"|在哪|哪里|哪儿|谁|如何|怎[么样](?!了|回事)|什么时候|多少|[请帮][^，。]{0,20}(?:开通|添加|创建|申请|升级|安排|加个)|谢谢"
)
_COMMON = frozenset(
    """about after again ago all also always am any anyone anything around back bad because before being both but
    call calls came check could customer customers day does doing during each else env even ever every
    everybody everyone few find first fix folks getting gets give gives go goes gone got help here hey hour
    hours http https just keep keeps know last like little look looks lot lots many maybe might min mind mins
    minutes more morning most much must need needs never new night none nothing now off often once one only
    other out over people pls prod production quite rate rather really report reports request requests
    response responses right said same say says see seem seems seen service services severity should since
    some somebody someone something sometimes still successful such sure take team than thanks thing things
    think those through time times today told too try under until up urgent user users very want way well went
    whole without work works yesterday yet""".split()  # noqa: SIM905
)


def speaks_of_trouble(text: str) -> bool:
    return bool(_TROUBLE.search(text) or ALARM.search(text))


@lru_cache(4096)
def reports_problem(text: str) -> bool:
    """False only for a request or a question of fact that has no word of trouble. People word a fault in many ways."""
    return speaks_of_trouble(text) or not _REQUEST.search(text)


def states_problem(text: str) -> bool:
    """Whether some clause speaks of trouble and is no request, as the first of "it is down, who owns it?" does."""
    return any(
        speaks_of_trouble(part) and not _REQUEST.search(part) for part in re.split(r"[.,;?!]\s|[，。；？！]", text)
    )


def likely_names(text: str) -> list[str]:
    """The words that could name a thing, the likeliest first."""
    ranked: dict[str, float] = {}
    for word in re.finditer(
        r"(?<![\w'’])[A-Za-z][A-Za-z0-9_]*(?:[.-][A-Za-z0-9_]+)*|(?<=[^\x00-\x7f])[A-Za-z][\w.-]*", text, re.ASCII
    ):
        name, before = word[0].lower(), text[: word.start()].lower()
        if len(name) > 1 and name not in STOP_WORDS and name not in _COMMON:
            if not (_TROUBLE.fullmatch(name) or (ALARM.match(name) and not re.search(r"[\d_-]", name))):
                introduced = (
                    re.search(r"(?:[=:]|\b(?:on|for|with|from|to|at|about|of|in|is|the))\s*$", before)
                    or not before.strip()
                )
                inflected = re.search(r"(?:ing|ed|ly)$", name) or word[0][1:] != name[1:]
                ranked.setdefault(word[0], (not introduced) + bool(inflected) / 2 + bool(_TROUBLE.match(name)))
    return sorted(ranked, key=ranked.__getitem__)
