"""The phrases by which a runbook says that a section applies, or that nothing is wrong.

The words here are facts of how people write in English and Chinese, and of no team.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from evolve.runbook.outline import Block
from skill_store.story.views.moments import STAMP
from skill_store.text.words import is_alarming, is_reassuring

MAX_WORDS = 14
_QUOTED = re.compile(r"""`+([^`]+)`+|"([^"`]+)"|“([^”]+)”|「([^」]+)」|(?<!\w)'([^'`]+)'(?!\w)""")
_LEAD = re.compile(
    r"""(?:\**[`"“](?P<quoted>[^`"”]+)[`"”]\**|\*\*(?P<bold>[^*`"]+)\*\*)\s*(?:(?P<arrow>→|->)|[:：—–]|- |means\b)"""
)
_WORD = re.compile(r"[A-Z][a-z]+")
_CODE = re.compile(
    r"\b(?:[A-Z]?[a-z]+(?:[A-Z]+[a-z]+){2,}|[A-Z]{2,}[a-z]+ed|[A-Z][a-z]+(?:Error|Exception)|E[A-Z]{5,}"
    r"|[A-Z]{1,8}[-_]?\d{4,6}|ERR(?:OR)?_[A-Z_]+)\b"
)
"""A state, an alert or an error code: `CrashLoopBackOff`, `OOMKilled`, `ECONNREFUSED`, `ORA-00060`."""
_STATUS = re.compile(r"\b[45]\d\d(?: [A-Z][a-z]+){1,4}")
_SEEN = re.compile(
    r"(?i)\b(?:see[sn]?|says?|show(?:s|ing)?|logs?|logged|errors?|warnings?|messages?|reports?|prints?|returns?"
    r"|returning|contains?|look for|fails? with|status|state|stuck in)\b|日志|报错|出现|提示|显示|返回"
)
_HARMLESS = re.compile(
    r"(?i)\b(?:normal|harmless|benign|expected|ignore[d]?|noise|healthy|should (?:see|show|say|return|be))\b|正常|忽略"
)
_NO_FAULT = re.compile(r"(?i)\bfalse (?:alarm|positive)|\bno action (?:is )?(?:needed|required)|误报")
_CONDITION = re.compile(r"(?i)\W*(?:if|when)\b|\W*(?:如果|若|当)")
_DENIED = re.compile(r"(?i)\b(?:not|no|never|neither|nor|without|unless)\b|n't\b|没有|不")
_VAGUE = re.compile(r"(?i)\W*(?:(?:error|warn|fail|fatal|exception|no|not|down|common|other|known)\w*\W*)+")
_LOG_PREFIX = re.compile(rf"^(?:\W*(?:{STAMP}|[A-Z]{{4,7}}\b|(?i:error|warning)\b)\W*)+")
_VARYING = re.compile(r"""<[^<>]+>|\$\{?\w+\}?|\{\w{2,}\}|\b[Xx]{1,5}\b|\bN\b|\[\.\.\.\]|"/[^"]*\"""")
_PARTICULAR = re.compile(r"""(?<!\w)"[^"]*"|(?<!\w)'[^']*'|\S*[/\d]\S*""")


def sentences(text: str) -> list[str]:
    """A full stop inside quotes ends none."""
    masked = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)
    ends = [0, *(end.end() for end in re.finditer(r"[.!?](?=\s+[^a-z])|[。！？]", masked)), len(text)]
    return [text[start:end].strip() for start, end in pairwise(ends) if text[start:end].strip()]


def _quotes(text: str) -> list[str]:
    return [found[int(found.lastindex or 0)] for found in _QUOTED.finditer(text)]


def _usable(phrases: Iterable[str]) -> list[str]:
    """With `...` for what varies. A phrase that any failure would show, or that is too long to recur, is left out."""
    general = (re.sub(r"(?:\s*(?:\.{3}|…)\s*)+", " ... ", _VARYING.sub("...", each)).strip(" .:,") for each in phrases)
    usable = (each for each in general if 3 < len(each) < 200 and len(each.split()) <= MAX_WORDS)
    return list(
        {each.lower(): each for each in usable if re.search(r"\w", each) and not _VAGUE.fullmatch(each)}.values()
    )


def _is_message(phrase: str) -> bool:
    return bool(is_alarming(phrase) or _CODE.fullmatch(phrase) or _STATUS.fullmatch(phrase))


def _is_name(phrase: str) -> bool:
    """A file, an option, a setting or a metric, which is quoted to name it."""
    return bool(re.fullmatch(r"[-/~.$]\S*|\S*[/_.=]\S*|[a-z-]+", phrase)) and not _CODE.fullmatch(phrase)


def quoted_in_title(title: str) -> list[str]:
    return _usable(each for each in _quotes(title) if not _is_name(each))


def codes_in_title(title: str) -> list[str]:
    """The states and codes that a heading names, as in "OOMKilled", "502 Bad Gateway" and "Pending state"."""
    states = re.findall(r"^([A-Z][a-z]+(?:ing|ed)) (?i:state|status)$|(?i:stuck in) ([A-Z][a-z]+)$", title)
    return _usable([*_CODE.findall(title), *_STATUS.findall(title), *map("".join, states)])


def title_as_message(title: str) -> list[str]:
    """A heading such as "Permission denied" may be the message itself."""
    parts = (re.sub(r"(?i)^error\W+|\s+errors?$", "", part.strip()) for part in re.split(r" / |: ", title))
    return _usable(part for part in parts if is_alarming(part) and 1 < len(part.split()) <= 6 and "," not in part)


def _in_sentence(sentence: str, is_symptom: bool, is_command: Callable[[str], bool]) -> Iterator[str]:
    around = _QUOTED.sub(" ", sentence)
    if _HARMLESS.search(around) or _NO_FAULT.search(around):
        return
    is_seen = is_symptom or bool(_SEEN.search(around))
    for phrase in _quotes(sentence):
        is_state = bool(_WORD.fullmatch(phrase))
        if not (is_command(phrase) or _is_name(phrase) or is_reassuring(phrase)):
            if _is_message(phrase) or (is_seen and (" " in phrase or is_state or not phrase.isascii())):
                yield phrase
    if is_symptom:
        yield from (*_CODE.findall(around), *_STATUS.findall(around))


def _in_output(text: str) -> Iterator[str]:
    """The alarming lines of an example of output, without what is particular to that example."""
    for line in text.splitlines():
        if codes := _CODE.findall(line) if re.search(r"\S {2,}\S", line) else []:  # a table's row
            yield from codes
        elif (
            is_alarming(line)
            and len(re.findall(r"\w+", general := _PARTICULAR.sub("...", _LOG_PREFIX.sub("", line)))) > 1
        ):
            yield general


def quoted_in(blocks: Iterable[Block], is_command: Callable[[str], bool]) -> list[str]:
    """What a section's text says that one will see. Its fix, and what it calls harmless, are not that."""
    found: list[str] = []
    for block in (block for block in blocks if block.role not in ("fix", "after")):
        if block.language is None:
            for sentence in sentences(block.text):
                found += _in_sentence(sentence, block.role == "symptom", is_command)
        elif block.language in ("", "text", "txt", "log", "plaintext") and block.role != "look":
            found += (line for line in _in_output(block.text) if not is_command(line))
    return _usable(found)


def opening_a_rule(text: str, is_command: Callable[[str], bool]) -> list[str]:
    """The phrases of a paragraph that is a section in itself: "If you see `X`, do this", or "**X**: do this"."""
    first = "".join(sentences(text)[:1])
    if lead := _LEAD.match(first):
        phrase = lead["quoted"] or lead["bold"]
        # Bold words are often only a label, such as "Missing files". A state, or a quotation, is a message.
        is_state = _CODE.fullmatch(phrase) or _STATUS.fullmatch(phrase) or (_WORD.fullmatch(phrase) and lead["arrow"])
        is_quotation = lead["quoted"] and is_alarming(phrase) and not is_command(phrase) and not _is_name(phrase)
        return _usable([phrase]) if (is_state or is_quotation) and not is_reassuring(phrase) else []
    if _CONDITION.match(first):
        condition = first[: len(re.split(r"[,:，：]| then ", _QUOTED.sub(lambda each: "_" * len(each[0]), first))[0])]
        if not _DENIED.search(_QUOTED.sub(" ", condition)) and not _NO_FAULT.search(first):
            return _usable(_in_sentence(condition, False, is_command))
    return []


def all_clear_in(text: str, is_command: Callable[[str], bool]) -> tuple[str, str] | None:
    """The sentence that says when to call it a false alarm, and the phrase that it gives for a healthy subject."""
    for sentence in sentences(text):
        if _NO_FAULT.search(sentence) and _CONDITION.match(sentence):
            for found in _QUOTED.finditer(sentence):
                phrase = found[int(found.lastindex or 0)]
                if not is_command(phrase) and not is_alarming(phrase) and not _DENIED.search(sentence[: found.start()]):
                    return sentence, phrase
    return None


def names_listed(text: str) -> list[str]:
    """The names in "For checkout, billing and search", or in "Services: `checkout`, `billing`"."""
    name = r"`?[a-z][a-z0-9_.-]*[a-z0-9]`?"
    lead = r"(?:^|[.!] )For|\b(?:[Cc]overs|[Aa]pplies to|one of|[Ss]ervices|[Aa]pps|[Hh]osts)(?: are)?:?"
    listing = re.search(rf"(?:{lead}) ({name}(?:, {name})*(?:,| and| or|, and|, or) {name})(?=[.;)]|$)", text)
    return [word for word in re.findall(r"[\w.-]+", listing[1]) if word not in ("and", "or")] if listing else []
