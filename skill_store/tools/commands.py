"""Arguments that are commands or queries: one spelling for each, and templates with typed slots.

Text that does not parse keeps its own spelling, and so matches only itself.
"""

import logging
import re
import shlex
from collections.abc import Iterator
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
_SLOT_VALUES = {"word": r"(\w(?:[\w@:/+]|-(?!-)|\.(?!\.))*)", "number": r"(\d+)"}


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


def _is_literal(node: Any) -> bool:
    """Whether the shell would expand nothing in it."""
    if node.type in ("word", "number", "string_content"):
        return not re.search(rb"[\\$`]" if node.type == "string_content" else rb"[\\$`*?\[{~]", node.text)
    if node.type in ("command_name", "concatenation", "string"):
        return all(map(_is_literal, node.named_children)) and b"$" not in node.text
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
            shlex.quote("".join(shlex.split(part.text.decode()))) if _is_literal(part) else part.text.decode()
            for part in parts
        ]
        # Only neighbouring options change places, and not those of programs that read them in order.
        in_order = bool({"find", "ffmpeg", "test", "iptables"} & set(words))
        runs = groupby(_options(words, aliases), lambda each: bool(_OPTION.fullmatch(each[0])) and not in_order)
        ordered = (sorted(run, key=lambda each: each[0]) if free else run for free, run in runs)
        return " ".join(word for run in ordered for each in run for word in each)
    if node.type in ("program", "list", "pipeline", "redirected_statement"):
        return (" ; " if node.type == "program" else " ").join(_shell(part, aliases) for part in parts)
    return str(node.text.decode())


def _sql(text: str) -> str:
    import sqlglot

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        statements = sqlglot.parse(text)
        return "; ".join(filter(None, (each.sql(normalize=True, comments=False) for each in statements if each)))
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
        from tree_sitter import Parser

        root = Parser(_bash()).parse(text.encode()).root_node
        return text if root.has_error else _shell(root, dict(aliases))
    except (ValueError, RecursionError):
        return text


@lru_cache(4096)
def _pattern(template: str, syntax: Syntax, aliases: Aliases) -> re.Pattern[str]:
    kinds = _SLOT.findall(template)
    markers = iter(range(len(kinds)))  # a number parses wherever a slot can stand
    spelled = canonical(_SLOT.sub(lambda _: f"90817263{next(markers):03}", template), syntax, aliases)
    return re.compile(
        re.sub(
            r"90817263(\d{3})",
            lambda marker: _SLOT_VALUES[kinds[int(marker[1])]].replace("(", f"(?P<s{int(marker[1])}>", 1),
            re.escape(spelled),
        )
    )


def as_template(text: str, template: str, syntax: Syntax, aliases: Aliases = ()) -> str | None:
    """The template with this command's values in its slots, or None if the command is not of that form."""
    if len(text) > MAX_PARSED:
        return None
    match = _pattern(template, syntax, aliases).fullmatch(canonical(text, syntax, aliases))
    if not match or len(match.groupdict()) != len(_SLOT.findall(template)):
        return None
    values = iter(match[f"s{n}"] for n in range(len(match.groupdict())))
    return _SLOT.sub(lambda _: next(values), template)


def template_of(text: str, syntax: Syntax) -> str:
    """A guess at a command's template: each word with a digit is a slot."""
    return re.sub(
        r"(?<![\w.-])[\w.:@+-]*\d[\w.:@+-]*",
        lambda value: "<number>" if value[0].isdigit() else "<word>",
        canonical(text, syntax),
    )
