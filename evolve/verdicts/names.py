"""What a case names, so that a verdict's object can be told from the words for its cause."""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property, lru_cache

from skill_store.cases.model import Case
from skill_store.story.views import leaves, table
from skill_store.text.words import NAMING, STOP_WORDS, TOKEN, is_alarming, looks_like_id
from skill_store.tools.calls import parsed

CODE = re.compile(r"[A-Za-z]{1,8}[-_]?\d{3,5}|0[xX][0-9A-Fa-f]{4,8}|\d\d[A-Z\d]\d\d")
"""The look of an error's code: E1001, ORA-00060, 0x80070005, 40P01. An order's number may have it too."""
_SEARCHES = re.compile(r"(?i)query|pattern|filter|search|text|command|cmd|grep|level|type|kind")
_NAMES = re.compile(r"(?i)(?:.*_)?(?:name|id|service|host|app)")
MAX_ASKED = 2000


def _ids(text: str) -> list[str]:
    return list(filter(looks_like_id, TOKEN.findall(text)))


def _by_spelling(names: set[str]) -> dict[str, str]:
    """People say `cart` for `cart-7d9f6c-x2k4p`, in any letter case."""
    stems = {re.split(r"-(?=[a-z]*\d)(?=.*-)", name)[0] for name in names if "-" in name}
    return {name.casefold(): name for name in sorted(names | stems)}


@lru_cache(4096)
def as_part(name: str) -> re.Pattern[str]:
    """`cart` is a part of `cart_events` and of `logs/cart.log`, and not of `carton`."""
    return re.compile(rf"(?i)(?<![a-z\d]){re.escape(name)}(?![a-z\d])")


class Names:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._arguments = [[(str(path[-1]), str(held)) for path, held in leaves(step.args)] for step in case.calls()]

    @cached_property
    def subject(self) -> str | None:
        """The word of the question that most calls are given, if half of them are. A program's name is not given."""
        asked = TOKEN.findall(" ".join((self._case.question, *self._case.turns()))[:MAX_ASKED].casefold())
        candidates = [word for word in dict.fromkeys(asked) if len(word) > 2 and word not in STOP_WORDS]
        given = Counter[str]()
        for arguments in self._arguments:
            text = " ".join(held.partition(" ")[2] if _SEARCHES.search(name) else held for name, held in arguments)
            folded = text.casefold()
            given.update(found[0] for word in candidates if word in folded and (found := as_part(word).search(text)))
        ranked = [(word, count) for word, count in given.most_common() if not (word.isdigit() or is_alarming(word))]
        return ranked[0][0] if ranked and 2 * ranked[0][1] >= len(self._arguments) else None

    @cached_property
    def _given(self) -> dict[str, str]:
        names = {str(value) for _, value in leaves(self._case.inputs)} | {self.subject or ""}
        for name, held in (pair for arguments in self._arguments for pair in arguments):
            is_search = _SEARCHES.search(name)
            names.update([token for token in _ids(held) if not CODE.fullmatch(token)], _ids(held) * (not is_search))
            names.update([] if is_search else [held])
        return _by_spelling(names)

    @cached_property
    def _listed(self) -> dict[str, str]:
        said = (token for text in (self._case.question, *self._case.turns()) for token in _ids(text))
        names = {token for token in said if not CODE.fullmatch(token)}
        for step in self._case.calls():
            output = parsed(step.output)
            names.update(str(value) for path, value in leaves(output) if path and _NAMES.fullmatch(str(path[-1])))
            with suppress(ValueError):
                rows = table(output) if isinstance(output, str) and re.search("NAME|ID|名称", output) else []
                names.update(cell for row in rows for heading, cell in row.items() if NAMING.search(heading))
        return _by_spelling(names)

    def object_in(self, text: str) -> str | None:
        """What the calls were about comes before what they only listed."""
        tokens = [token.casefold() for token in TOKEN.findall(text)]
        if given := next((self._given[token] for token in tokens if token in self._given), None):
            return given
        if self.subject and as_part(self.subject).search(text):
            return self.subject
        return next((self._listed[token] for token in tokens if token in self._listed), None)
