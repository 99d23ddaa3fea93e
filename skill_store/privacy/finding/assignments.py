"""Text in which a name stands beside its value: `name=value`, YAML, JSON, XML and headers, and blocks of them."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from skill_store.privacy.finding.names import AFTER_STEM, KEY_STEMS, PERSONAL_STEMS, SECRET_STEMS, kind_within
from skill_store.privacy.finding.reading import reach, value_at
from skill_store.privacy.finding.rule import Kind, KindOf, Rule, Span
from skill_store.privacy.finding.values import within

_IS = r"""\\*["']?\]?[ \t]*(?:=>|:=|[:=：])[ \t]*"""
_ASSIGNMENT = re.compile(rf"(?<![\w.-])([\w.-]{{1,100}}){_IS}")
_LABEL = re.compile(r"(?:[^\W\d]+ ){1,2}$")
_ELEMENT = re.compile(r"<([\w:.-]{1,100})(?: [^<>]{0,300})?>\s*(?:<!\[CDATA\[(.{1,5000}?)\]\]>|([^<>]+)</)")
_NAME = r"""(?i:name|key)\\*["']?(?:[ \t]*[:=][ \t]*|>)\\*["']?"""
_VALUE = r"""\\*["']?(?i:[a-z]{0,12}value)\\*["']?(?:[ \t]*[:=][ \t]*|(?=>))"""
_NAME_THEN_VALUE = re.compile(
    rf"""{_NAME}([\w./-]{{1,100}})\\*["']?(?:</\w+>)?(?:(?:[\s,<]|\\n|#.*\n){{1,80}}"""
    rf"""(?:"Type": ?"\w+",\s*)?{_VALUE}|(?=>))"""
)
_VALUE_THEN_NAME = re.compile(
    rf"""(?:- |\{{\s{{0,40}}){_VALUE}(?=[^\n{{}}]{{1,500}}?[\s,]+\\*["']?{_NAME}([\w./-]+))"""
)
_OPENING = re.compile(r"(?m)[:=][ \t]*(?:\[?\s{0,40}(?P<brace>\{)|(?P<scalar>[|>][+-]?)?\r?$)")
_SECRET_MANIFEST = re.compile(r"""kind\\*"?: *\\*"?Secret\b""")
_BLOCK_SIZE = 20_000


def _kind_of_label(kind_of: KindOf, line: str, match: re.Match[str]) -> Kind | None:
    """A name may be several words, as `API key` is."""
    kind, start = kind_of(match[1]), match.start()
    if kind in (None, Kind.KEY, Kind.CARD) and line[start - 1 : start] == " ":
        label = _LABEL.search(line, max(0, start - 40), start)
        return (label and kind_of(label[0] + match[1])) or kind
    return kind


def _assignments(kind_of: KindOf, line: str) -> Iterator[Span]:
    read: dict[Kind, int] = {}
    for match in _ASSIGNMENT.finditer(line):
        if (kind := _kind_of_label(kind_of, line, match)) and match.end() > read.get(kind, 0):
            read[kind] = reach(line, match.end(), kind)
            opens_line = match.start() < 80 and not line[: match.start()].strip(" \t-")
            yield from value_at(line, match.end(), kind, to_line_end=opens_line and not match[0].endswith("="))


def _elements(kind_of: KindOf, text: str) -> Iterator[Span]:
    for match in _ELEMENT.finditer(text):
        if (kind := kind_of(match[1])) and (group := match.lastindex):
            yield from (span.moved(match.start(group)) for span in within(kind, match[group]))


def _pairs(kind_of: KindOf, text: str) -> Iterator[Span]:
    """The name is itself a value, as in `{name: DB_PASSWORD, value: …}` or `<entry key="password">…`."""
    for match in (*_NAME_THEN_VALUE.finditer(text), *_VALUE_THEN_NAME.finditer(text)):
        if kind := kind_of(match[1]):
            in_element = text.startswith(">", match.end())
            yield from value_at(text, match.end() + in_element, kind, to_line_end=True)


@lru_cache(4096)
def _last_name(text: str) -> str:
    return str(["", *re.findall(r"[\w.-]+", text)][-1])


def _block_end(text: str, opening: re.Match[str], name_start: int) -> int:
    """Where the braces close, or the deeper indentation ends."""
    limit = min(len(text), opening.end() + _BLOCK_SIZE)
    if opening["brace"]:
        depth = 1
        for brace in re.compile("[{}]").finditer(text, opening.end(), limit):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                return brace.start()
        return limit
    indent = name_start - text.rfind("\n", 0, name_start) - 1
    shallow = re.compile(rf"\n(?! {{{indent + 1}}}| {{{indent}}}- )").search(text, opening.end(), limit)
    return shallow.start() if shallow else limit


def _blocks(kind_of: KindOf, text: str) -> Iterator[Span]:
    """What is nested under a name: the lines of an address, a YAML block scalar, the data of a `kind: Secret`."""
    is_manifest = bool(_SECRET_MANIFEST.search(text))
    read: dict[Kind, int] = {}
    for opening in _OPENING.finditer(text):
        before = text[max(0, opening.start() - 100) : opening.start()].rpartition("\n")[2]
        name = _last_name(before)
        all_secret = is_manifest and name in ("data", "stringData")
        if not (outer := Kind.PASSWORD if all_secret else kind_of(name)) or opening.end() < read.get(outer, 0):
            continue
        end = read[outer] = _block_end(text, opening, opening.start() - len(before) + before.rfind(name))
        if opening["scalar"]:
            for line in re.compile(".+").finditer(text, opening.end(), end):
                if "-----" not in line[0]:
                    yield from (span.moved(line.start()) for span in within(outer, line[0]))
            continue
        for field in _ASSIGNMENT.finditer(text, opening.end(), end):
            if kind := outer if all_secret else kind_within(outer, field[1]):
                yield from value_at(text, field.end(), kind)


def rules(kind_of: KindOf, custom: tuple[str, ...]) -> list[Rule]:
    stems = "|".join([SECRET_STEMS, PERSONAL_STEMS, *map(re.escape, custom)])
    name = rf"(?i:{stems}){AFTER_STEM}"
    key = rf"""(?i:{KEY_STEMS}){AFTER_STEM}{_IS}\\*["']?[\w+/%:=.-]*[\w+/%]{{13}}"""
    return [
        Rule(rf"{name}{_IS}(?:[^\s<]|<\S*>\w)|_(?:KEY|SALT){_IS}|{key}", partial(_assignments, kind_of)),
        Rule(rf"</[\w:.-]*(?i:{stems}|key)\w*>", partial(_elements, kind_of), whole_text=True),
        Rule(
            rf"{_NAME}[\w./-]*(?:(?i:{stems})(?:_[A-Z0-9]+)?|_KEY)(?:[^\w./-]|$)",
            partial(_pairs, kind_of),
            whole_text=True,
        ),
        Rule(
            rf"{name}{_IS}(?:\[?\{{|[|>\[]?[+-]?\r?$)|{_SECRET_MANIFEST.pattern}",
            partial(_blocks, kind_of),
            whole_text=True,
        ),
    ]
