"""Telling that a command, a query or a tool plainly only reads, so that it can be proposed as a read.

Only what is known to read passes: an unknown program, option or function is a doubt. Nothing here lets a call run.
That takes an operator's confirmation.
"""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from getopt import GetoptError, gnu_getopt
from typing import Any

from skill_store.text.words import words
from skill_store.tools import readers
from skill_store.tools.commands import MAX_PARSED, WORD_SLOT, Syntax, is_literal, parsable, parse_shell
from skill_store.tools.sql import functions_in, sql_writes

_JOINS = ("program", "pipeline", "list", "redirected_statement")
_HARMLESS_REDIRECT = re.compile(rb"[12&]?>\s*/dev/null|[12]?>&[12]")
_GLOB = re.compile(rb"[\w./*?@:+-]+")


def changing_word(text: str) -> str | None:
    """The first of its words that speaks of a change, as `restart` does."""
    return next((word for word in words(text) if word in readers.CHANGING_VERBS), None)


def is_named_as_a_read(name: str) -> bool:
    """As `get_order` and `mcp__logs__search` are, and `get_or_create_user` and `check_in` are not."""
    own = " ".join(words(re.split(r"__|[./:]", name)[-1]))
    return bool(readers.READING_NAME.fullmatch(own)) and not changing_word(own)


@lru_cache(65536)
def doubt(template: str, syntax: Syntax) -> str | None:
    """Why a command, or a template whatever fills its slots, is not plainly a read. None if it is."""
    if len(template) > MAX_PARSED:
        return "it is too long to be parsed"
    if syntax == "sql":
        return _sql_doubt(parsable(template))
    if syntax != "shell":
        return "nothing is known of its language"
    try:
        root = parse_shell(parsable(template))
        return "it cannot be parsed" if root.has_error else next(filter(None, _shell_doubts(root)), None)
    except RecursionError, ValueError:
        return "it cannot be parsed"


def _sql_doubt(text: str) -> str | None:
    from sqlglot.expressions import FUNCTION_BY_NAME

    if sql_writes(text):
        return "its SQL may write or lock"
    if text.lstrip().startswith("\\") or "\\" in re.sub(r"'[^']*'", "", text):
        return None if readers.PSQL_LISTING.fullmatch(text.strip()) else "it has a command of the database's client"
    for name in functions_in(text):
        if name.upper() not in FUNCTION_BY_NAME and not readers.SQL_WORDS.fullmatch(name):
            return f"{name}() is not known to only read"
    return None


def _shell_doubts(node: Any) -> Iterator[str | None]:
    if node.type in _JOINS:
        for child in node.named_children:
            yield from _shell_doubts(child)
    elif node.type == "file_redirect":
        yield None if _HARMLESS_REDIRECT.fullmatch(node.text) else "it redirects to or from a file"
    elif node.type == "command":
        parts = node.named_children
        # What a pattern expands to could be an option, which is harmless only where every option is.
        may_expand = bool(readers.ALWAYS.fullmatch(parts[0].text.decode()))
        if all(_is_plain_word(part) or (may_expand and _GLOB.fullmatch(part.text)) for part in parts):
            yield _command_doubt(["".join(shlex.split(part.text.decode())) for part in parts])
        else:
            yield "the shell would expand or set something in it"
    elif node.type != "comment":
        yield "it is more than a pipeline of commands"


def _is_plain_word(node: Any) -> bool:
    """Inside double quotes, a backslash before a letter or a bar is only itself."""
    return is_literal(node) or (node.type == "string" and not re.search(rb'[$`]|\\[\\"\n]', node.text))


def _command_doubt(command: list[str]) -> str | None:
    program, arguments = re.sub(r"^(?:/usr(?:/local)?)?/s?bin/", "", command[0]), command[1:]
    line = " ".join(re.sub(r"\s", "_", word) or "_" for word in arguments)
    if readers.ALWAYS.fullmatch(program):
        return None
    if program in readers.WRAPPERS and (own := re.match(readers.WRAPPERS[program], line)):
        inner = arguments[own[0].count(" ") :]
        return doubt(" ".join(inner), "shell") if program == "ssh" else _command_doubt(inner)
    if program in readers.OPTIONS:
        return _options_doubt(program, arguments)
    for programs, form in readers.FORMS.items():
        if re.fullmatch(programs, program):
            reads = re.fullmatch(form, line) and not readers.REDIRECTING_OPTION.search(line)
            return None if reads else f"this use of {program} is not known to only read"
    chosen_by_slot = arguments[:1] == [WORD_SLOT]  # its first word may be a subcommand
    if is_named_as_a_read(program) and re.search(r"[-_]", program) and not (changing_word(line) or chosen_by_slot):
        return None
    return f"{program} is not known to only read"


def _options_doubt(program: str, arguments: list[str]) -> str | None:
    short, long, operand = readers.OPTIONS[program]
    try:
        pairs, operands = gnu_getopt(arguments, short, long.split())
    except GetoptError as error:
        return f"the option {error.opt!r} of {program} is not known to only read"
    if odd := next((word for word in operands if not re.fullmatch(operand, word)), None):
        return f"{odd!r} is not known to leave {program} a read"
    if program == "curl":
        return _request_doubt(pairs, operands)
    if program in readers.SQL_OPTIONS:
        statements = [value for option, value in pairs if option in readers.SQL_OPTIONS[program]]
        return next(filter(None, map(_sql_doubt, statements)), None) if statements else "it runs the SQL of its input"
    return None


def _request_doubt(pairs: list[tuple[str, str]], addresses: list[str]) -> str | None:
    """A GET that saves nothing is taken for a read, unless its address speaks of a change."""
    for option, value in pairs:
        if not re.fullmatch(readers.CURL_VALUES.get(option, "(?s).*"), value):
            return f"curl with {option} {value} is not known to only read"
    for address in addresses:
        path = address.split("://")[-1].partition("/")[2]
        if word := changing_word(path):
            return f"its address says {word!r}"
        if path.strip("/") == WORD_SLOT:
            return "a slot would choose the whole path"
    return None
