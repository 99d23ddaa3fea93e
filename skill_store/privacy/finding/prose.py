"""A secret after its name with no sign between: in a sentence, in SQL, or in a file such as .netrc."""

import re
from collections.abc import Iterator

from skill_store.privacy.finding.names import PASSWORD_WORDS
from skill_store.privacy.finding.reading import value_at
from skill_store.privacy.finding.rule import Kind, Rule, Span

_NAMES = rf"{PASSWORD_WORDS}|pwd|\bpin|验证码|token|(?:api|access|secret|license) key|密钥|秘钥|令牌"
_VERB = (
    r"(?: (?:for|of|on)(?: [^ ]+){1,4}?)? "
    r"(?:is|was|ist|lautet|es|est|é|(?:(?:was|is|has been) )?(?:(?:re)?set|changed) to|to)(?: now| still)?:? +"
    r"|'s +| ?(?:是|改?为|改成|設為|は|는|은)[:：]? *"
)
_SAID = rf"(?i)({_NAMES})(?:{_VERB})"
_DIRECTIVE = (
    r"(?i:identified (?:with \w+ )?by|requirepass|masterauth|aws_secret_access_key"
    r"""|ENV \w+_(?:password|pass|token|secret|key))["']?[ \t]+|\(["']\w*_PASSWORD["'], *"""
)
_BESIDE = rf"""(?:(?i:{PASSWORD_WORDS}|\bbearer|\btoken|\bapi key)|\bAUTH"?)(?:[ \t]+|\()|密码"""
_ENDS_CLAUSE = re.compile(
    r"(?![a-z]+(?:ed|ing|ble|ly)\b)[!-~]{4,}(?:$|[.,] | and | but |[^ -~])|[^ -~，。]{1,8}\d{3}|\d{4,}\b"
)
"""After "the password is", a plain word counts if the sentence stops there."""
_UNQUOTED = re.compile(r"[!-~]+")


def _is_no_word(line: str, start: int) -> bool:
    """In a sentence, only quotes, digits or marks tell a secret from the next word."""
    word = _UNQUOTED.match(line, start)
    text = word[0].rstrip(".,:;!?)") if word else ""
    if text[:1] in ("'", '"', "`"):
        return True
    is_wordlike = re.fullmatch(
        r"""[(\[<-]*[A-Za-z]?[a-z'/_.-]*(?:[=:(].*)?|[A-Z_]+|HTTP/.*|[\d.:/-]+[a-z]{0,4}""", text
    )
    return len(text) >= 6 and not is_wordlike and not re.fullmatch(r"(?:[A-Z][a-z]+)+|[A-Za-z_]+=.*[^=]", text)


def _secret_at(line: str, start: int, kind: Kind) -> Iterator[Span]:
    for span in value_at(line, start, kind):
        # Chinese goes on with no space.
        if latin := re.compile(r"[^ -~]{0,8}[ -~]+").match(line, span.start, span.end):
            yield span._replace(end=latin.end())


def _said(line: str) -> Iterator[Span]:
    for match in re.finditer(_SAID, line):
        name, start = match[1].lower(), match.end()
        if name in ("pin", "验证码"):
            yield from _secret_at(line, start, Kind.PIN)
        elif not re.fullmatch(f"{PASSWORD_WORDS}|pwd", name):
            if _is_no_word(line, start):
                yield from _secret_at(line, start, Kind.TOKEN)
        elif _is_no_word(line, start) or (not match[0].rstrip().endswith("to") and _ENDS_CLAUSE.match(line, start)):
            yield from _secret_at(line, start, Kind.PASSWORD)


def _directives(line: str) -> Iterator[Span]:
    for match in re.finditer(_DIRECTIVE, line):
        if not match[0].lower().startswith("identified") or line.startswith(("'", '"'), match.end()):
            yield from value_at(line, match.end(), Kind.PASSWORD)


def _beside(line: str) -> Iterator[Span]:
    for match in re.finditer(_BESIDE, line):
        if _is_no_word(line, match.end()) or (match[0] == "密码" and line[match.end() : match.end() + 6].isdigit()):
            is_vague = match[0].lower().startswith(("token", "api key"))
            yield from _secret_at(line, match.end(), Kind.KEY if is_vague else Kind.PASSWORD)


RULES = [
    Rule(_SAID, _said),
    Rule(_DIRECTIVE, _directives),
    Rule(rf"""(?:{_BESIDE})(?:["'`]|\S*[0-9!-&*+@^_~]|\S+[A-Z])""", _beside),
]
