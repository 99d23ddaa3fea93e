"""Reading a verdict in prose, in English or Chinese: its cause's wording, its object, its remedy, and what it denies.

The patterns here are of the two languages' grammar, and of how any fault is written up. None names a kind of fault.
"""

import re
import unicodedata
from dataclasses import dataclass, replace

from evolve.verdicts.names import CODE, Names, as_part
from evolve.verdicts.states import is_state
from skill_store.text.words import STOP_WORDS, TOKEN, is_reassuring, looks_like_id

ALL_CLEAR = "false alarm"
"""The wording of any verdict which says that nothing was wrong."""
MAX_TEXT = 5000
MAX_WORDING = 200
_NEXT_FAULT = re.compile(
    r"(?i)\s[+&]\s|(?<=[^\x00-\x7f])\+|(?:[,;.。]\s*(?:and |but )?|\sand )"
    r"(?:also|plus|separately|additionally|in addition)\b"
    r"|\b(?:second|2nd|another|other) (?:problem|issue|fault|cause)\b|\bas well as\b|另外|此外|[,;。]\s*(?:同时|还有)"
    r"|(?:第二|另一)个?(?:问题|故障|原因)是?"
)
_BREAK = re.compile(
    r"(?i)[,;!?()\n。]|[.:](?:\s|$)|(?<=[^\x00-\x7f]):|:(?=[^\x00-\x7f])|\s[-–—>]+\s|\b(?:because(?: of)?|due to"
    r"|caused by|so|and then|then|but)\b|(?=\b(?:rather than|instead of|and not)\b)"
    r"|因为|由于|导致|所以|然后|而是|(?=而[不非])"
)
_REMEDY = re.compile(
    r"(?i)^\W*(?:(?:we|i|just|have|had to|and|fixed by|fixed with)\s+)*(?:re(?:start|boot|deploy|new|vert|tr[iy]"
    r"|sen[dt]|set"
    r"|creat|stor|plac|mov|fund|issu|siz|sync|index|configur|buil)|roll(?:ed|ing)? ?back|rotat|rais|bump|increas|lower"
    r"|scal|flush|clear|delet|patch|upgrad|updat|add|enabl|correct|emailed|told|asked|escalat|contact|uncordon"
    r"|notifi|free[d ])"
    r"(?:e?d|ing|t)?(?<=[dtgk])\b|^\W*(?:restart|reboot|rollback|retry|redeploy|renew|revert)\b(?! (?:loop|fail|storm))"
    r"|^\W*(?:已经?)?(?:重启|回滚|扩容|重试|通知|续期|更换|清理|升级|重新|调大|联系|退款|补发)(?!失败)"
)
# "Not enough memory" and "not authorized" state a cause. "Not the memory" rules one out.
_DENIALS = [
    re.compile(f"(?i){pattern}")
    for pattern in (
        r"(?:(?:it|this|that)(?:'s| was| is)? ?|was|is|and |definitely )?(?:not|n't) "
        r"(?!enough|yet|found|set|sent|ready|valid|up\b|in\b|on\b|\w*(?:ed|ing|able)\b(?! to))(.+)",
        r"(?:rather than|instead of|ruled out|unrelated to|nothing (?:to do|wrong) with|no sign of) (.+)",
        r"(?:(?:we|i|at first|first) )*(?:thought|suspected|assumed) (?:it was )?(.+)",
        r"(?:no )?(.+?) (?:(?:was |is )?(?:ruled out|not (?:involved|the (?:cause|problem|issue)))|was a red herring)",
        r"no (.+) involved",
        r"(.+?) (?:itself )?(?:is|are|was|were|look(?:s|ed)) (?:all )?(?:fine|ok(?:ay)?|healthy|innocent)(?: now)?",
        r"(?:而?并?不是|[并而]非|已?排除了?|(?:一开始|起初|本)?以为是?)(.+)",
        r"[与和跟](.+)无关",
        r"(.+?)(?:本身)?(?:没有?问题|(?<!不)(?<!恢复)正常)",
    )
]
_FALSE_ALARM = re.compile(r"(?i)(?<!not a )\b(?:false|spurious) (?:alarm|alert|positive)|(?<!不是)(?:误报|误告警|虚警)")
_NOTHING_FOUND = re.compile(
    r"(?i)(?:there (?:was|is) )?(?:nothing (?:was |is )?(?:wrong|found|broken|to fix)|no (?:real |actual )?"
    r"(?:issue|fault|problem|error|trouble)s?(?: (?:was |were )?(?:found|seen))?|not an? (?:issue|fault|problem|bug)"
    r"|(?:can ?not|can't|could ?not|couldn't|unable to) (?:reproduce|repro|replicate)\b.*"
    r"|work(?:s|ing) as (?:designed|intended|expected))"
    r"|(?:未|没有?)发现(?:异常|问题)|一切正常|无异常|没有?问题|[无未没][法能]?[复重]现"
)
_REFERENCE = re.compile(
    r"(?i)https?://\S+|\b(?:see|cf|ref|filed|opened|tracked in|dup(?:licate)? of|same as|ticket|pr|bug|change)"
    r"[ :#]+(?:[a-z]+-?)?\d+\b"
)
_NOTHING = re.compile(
    r"(?i)\b(?:fixed|done|resolved|solved|clos(?:ed|ing)|sorted|ok(?:ay)?|works?|working|fine|good|all|now|thanks|n/?a"
    r"|none|duplicate$|^no$|no action|(?:root )?cause|rca|turn(?:ed|s) out|looks like|seems|probably|actually|again"
    r"|issue|problem)\b|已经?(?:解决|修复|处理|关闭|恢复)|处理完[毕成]|完成|好了|(?:根本)?原因[是为]?|根因[是为]?|又|再次|了$"
    r"|^(?:其实|实际上?)?是"
)


@dataclass(frozen=True)
class Prose:
    wording: str | None
    object: str | None
    remedy: str | None
    denied: tuple[str, ...] = ()
    """The wordings of the causes that it rules out."""
    also: tuple[Prose, ...] = ()
    """Further faults."""


def _plain(clause: str, named: str | None) -> str:
    """Without the object, ids, and words that any verdict could have."""

    def kept(token: re.Match[str]) -> str:
        if looks_like_id(token[0]) and not CODE.fullmatch(token[0]):
            return " "
        return (
            re.sub("[_.-]", " ", as_part(named).sub("", token[0]))
            if named and as_part(named).search(token[0])
            else token[0]
        )

    said = re.findall(r"[\w'-]+", _NOTHING.sub(" ", TOKEN.sub(kept, clause)).casefold())
    while said and said[-1] in STOP_WORDS:
        said.pop()
    while said and said[0] in STOP_WORDS:
        said.pop(0)
    return " ".join(said)


def _denied(clause: str) -> str | None:
    return next((match[1] for pattern in _DENIALS if (match := pattern.fullmatch(clause))), None)


def _is_no_finding(said: str, found_nothing: bool) -> bool:
    """A lone "healthy"; or "no locks", after "nothing wrong"."""
    return (" " not in said and is_reassuring(said)) or (found_nothing and said.startswith("no "))


def _one_fault(text: str, names: Names) -> Prose:
    clauses = [clause for clause in map(str.strip, _BREAK.split(text)) if clause]
    named = names.object_in(", ".join(clause for clause in clauses if not _denied(clause)))
    remedies, causes, denied, found_nothing = [], [], [], False
    for clause in clauses:
        if _NOTHING_FOUND.fullmatch(clause):
            found_nothing = True
        elif ruled_out := _denied(clause):
            denied.append(_plain(ruled_out, names.subject))
            found_nothing |= not denied[-1] and clause.casefold().startswith("nothing")
        elif _REMEDY.search(clause):
            remedies.append(clause)
        elif not is_state(clause):
            causes.append(_plain(clause, named))
    causes = [each for each in causes if each and not _is_no_finding(each, found_nothing)]
    if named and not causes and CODE.fullmatch(named) and len(clauses) == 1 and not remedies:
        causes, named = [named.casefold()], None  # a code that was looked up, and is all that the verdict says
    is_all_clear = _FALSE_ALARM.search(text) or (found_nothing and not causes and not remedies)
    wording = ALL_CLEAR if is_all_clear else ", ".join(causes)[:MAX_WORDING]
    return Prose(wording or None, named, ", ".join(remedies) or None, tuple(filter(None, denied)))


def read_prose(text: str, names: Names) -> Prose:
    text = _REFERENCE.sub(" ", unicodedata.normalize("NFKC", text[:MAX_TEXT]).replace("’", "'"))
    if is_state(text):
        return Prose(None, None, None)
    parts = [_one_fault(part, names) for part in _NEXT_FAULT.split(text)]
    faults = [part for part in parts if part.wording] or parts
    first, *others = (replace(part, object=part.object or _only_object(parts)) for part in faults)
    remedy = ", ".join(part.remedy for part in parts if part.remedy)
    return replace(first, remedy=remedy or None, also=tuple(part for part in others if part.wording))


def _only_object(parts: list[Prose]) -> str | None:
    objects = {part.object for part in parts if part.object}
    return objects.pop() if len(objects) == 1 else None
