"""Arguments that are commands or queries: one spelling for each, and templates with typed slots.

Text that does not parse keeps its own spelling, and so matches only itself.
"""

import logging
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, Literal

Syntax = Literal["shell", "sql", "search", "text"]
Aliases = tuple[tuple[str, str], ...]
MAX_PARSED = 20_000
COMMAND_NAMES = frozenset({"command", "cmd", "sql", "query", "statement"})
_SQL = re.compile(r"(?is)\s*(select\s.*\bfrom\b|with\s.*\bselect\b)")
_OPTION = re.compile(r"--?[A-Za-z][\w-]*")
_SLOT = re.compile(r"<(word|number)>")
_SLOT_VALUES = {"word": r"\w(?:[\w@:/+]|-(?!-)|\.(?!\.))*", "number": r"\d+", "host": r"\w[\w.:-]*"}
WORD_SLOT, NUMBER_SLOT = "WordSlot", "90817263"
"""What stands for a slot while a template is parsed."""


def parsable(template: str) -> str:
    return template.replace("<word>", WORD_SLOT).replace("<number>", NUMBER_SLOT)


def syntax_of(name: str, value: str) -> Syntax:
    """For an argument that the action catalog says nothing of."""
    if name == "sql" or (name in COMMAND_NAMES and _SQL.match(value)):
        return "sql"
    return "shell" if name in ("command", "cmd") else "text"


@cache
def _bash() -> Any:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def parse_shell(text: str) -> Any:
    """The root of its syntax tree."""
    from tree_sitter import Parser

    return Parser(_bash()).parse(text.encode()).root_node


def is_literal(node: Any) -> bool:
    """Whether the shell would expand nothing in it."""
    if node.type in ("word", "number", "string_content"):
        return not re.search(rb"[\\$`]" if node.type == "string_content" else rb"[\\$`*?\[{~]", node.text)
    if node.type in ("command_name", "concatenation", "string"):
        return all(map(is_literal, node.named_children)) and b"$" not in node.text
    return bool(node.type == "raw_string")


def _options(words: list[str], aliases: dict[str, str]) -> Iterator[list[str]]:
    """Each option with its value, and each other word alone."""
    while words:
        word, *words = words
        name, equals, value = word.partition("=")
        if word == "--":
            yield [" ".join([word, *words])]
            return
        if not _OPTION.fullmatch(name) or (equals and not name.startswith("--")):
            yield [word]
        elif equals:
            yield [aliases.get(name, name), value]
        elif words and (not words[0].startswith("-") or words[0][1:].isdigit()):
            yield [aliases.get(name, name), words.pop(0)]
        else:
            yield [aliases.get(name, name)]


def _shell(node: Any, aliases: dict[str, str]) -> str:
    parts = [child for child in node.children if child.type not in ("comment", ";")]
    if node.type == "command":
        words = [
            shlex.quote("".join(shlex.split(part.text.decode()))) if is_literal(part) else part.text.decode()
            for part in parts
        ]
        # Only neighbouring options change places, and not those of programs that read them in order.
        in_order = bool({"find", "ffmpeg", "test", "iptables"} & set(words))
        runs = groupby(_options(words, aliases), lambda group: bool(_OPTION.fullmatch(group[0])) and not in_order)
        ordered = (sorted(run, key=lambda option: option[0]) if free else run for free, run in runs)
        return " ".join(word for run in ordered for group in run for word in group)
    if node.type in ("program", "list", "pipeline", "redirected_statement"):
        return (" ; " if node.type == "program" else " ").join(_shell(part, aliases) for part in parts)
    return str(node.text.decode())


def _sql(text: str) -> str:
    import sqlglot

    def tokens(sql: str) -> list[str]:
        spelled = (sql[token.start : token.end + 1] for token in sqlglot.tokenize(sql))
        return [word if word[-1:] in "'\"" else " ".join(word.lower().split()) for word in spelled]

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        given, statements = tokens(text), filter(None, sqlglot.parse(text))
        printed = "; ".join(filter(None, (statement.sql(normalize=True, comments=False) for statement in statements)))
        # Printing leaves out what only some dialects have, such as FOR UPDATE. Then the words stand as they came.
        lost = Counter(filter(str.isidentifier, given)) - Counter(tokens(printed))
        return " ".join(given).rstrip("; ") if lost else printed
    except sqlglot.errors.SqlglotError:
        return text


@lru_cache(65536)
def canonical(text: str, syntax: Syntax, aliases: Aliases = ()) -> str:
    """Equal for two spellings that differ in spacing, quoting, comments, SQL's letter case or the order of options."""
    if syntax == "text" or len(text) > MAX_PARSED:
        return text
    try:
        if syntax == "sql":
            return _sql(text)
        if syntax == "search":
            return " ".join(shlex.shlex(text, posix=False, punctuation_chars=True)) if "#" not in text else text
        root = parse_shell(text)
        return text if root.has_error else _shell(root, dict(aliases))
    except ValueError, RecursionError:
        return text


@lru_cache(4096)
def _pattern(template: str, syntax: Syntax, aliases: Aliases) -> re.Pattern[str]:
    # In a URL's host, a / or an @ would make the rest of the template mean something else.
    in_host = [bool(re.search(r"://[^/\s]*$", template[: slot.start()])) for slot in _SLOT.finditer(template)]
    kinds = [
        "host" if host and kind == "word" else kind for kind, host in zip(_SLOT.findall(template), in_host, strict=True)
    ]
    numbers = iter(range(len(kinds)))

    def marker(slot: re.Match[str]) -> str:
        """A number parses wherever a slot can stand, except at the start of a name such as `<word>_events`."""
        starts_a_name = re.match(r"\w", template[slot.end() :]) and slot[1] == "word"
        return f"{'slot' if starts_a_name else ''}{NUMBER_SLOT}{next(numbers):03}"

    spelled = canonical(_SLOT.sub(marker, template), syntax, aliases)
    return re.compile(
        re.sub(
            rf"(?:slot)?{NUMBER_SLOT}(\d{{3}})",
            lambda marker: f"(?P<s{int(marker[1])}>{_SLOT_VALUES[kinds[int(marker[1])]]})",
            re.escape(spelled),
        )
    )


def slot_values(text: str, template: str, syntax: Syntax, aliases: Aliases = ()) -> list[str] | None:
    """What this command has in each slot, or None if it is not of that form."""
    if len(text) > MAX_PARSED:
        return None
    match = _pattern(template, syntax, aliases).fullmatch(canonical(text, syntax, aliases))
    if not match or len(match.groupdict()) != len(_SLOT.findall(template)):
        return None
    return [match[f"s{n}"] for n in range(len(match.groupdict()))]


def with_values(template: str, values: Iterable[str | None]) -> str:
    """A slot whose value is None stays open."""
    remaining = iter(values)
    return _SLOT.sub(lambda slot: next(remaining) or slot[0], template)


def as_template(text: str, template: str, syntax: Syntax, aliases: Aliases = ()) -> str | None:
    """The template with this command's values in its slots, or None if the command is not of that form."""
    values = slot_values(text, template, syntax, aliases)
    return None if values is None else with_values(template, values)
