"""How a ticket was closed, as trackers offer it in a list. Such a state is neither a cause nor a remedy."""

import re

_STATE = (
    r"done|fixed|(?:un)?resolved|(?:un)?solved|closed|(?:in)?completed?|cancell?ed|declined|rejected|withdrawn|invalid"
    r"|open|new|pending|in progress|on hold|later|deferred|obsolete|abandoned|moved|answered|implemented|delivered"
    r"|(?:won'?t|will not|not going to) ?(?:do|fix)|not planned|out of scope|duplicated?|dup|dupe|known error"
    r"|(?:cannot|can'?t|unable to) reproduce|not reproducible|works for me|unknown|tbd|n/?a|none|other"
    r"|not solved|too costly|remotely|permanently|work ?around(?: provided)?|solution provided|no resolution provided"
    r"|by (?:caller|change|problem|request)|no (?:response|reply)"
    r"|已?经?(?:解决|修复|处理|关闭|完成|取消|拒绝)|未解决|不予?(?:修复|处理|解决|做)|重复(?:问题|工单)?|无法(?:复现|重现|再现)"
    r"|未知|其他|无"
)
_STATES = re.compile(rf"(?i)\W*(?:(?:{_STATE})(?![a-z])\W*+){{1,4}}")


def is_state(text: str) -> bool:
    """Whether it says no more than "Won't Do" or "Solved (Permanently)" does."""
    return bool(_STATES.fullmatch(text.replace("’", "'").replace("_", " ")))
