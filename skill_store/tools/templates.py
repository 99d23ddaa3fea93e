"""Which templates of commands are safe to call reads, and one to offer for a command that was run.

A slot never chooses what runs. An offered template also leaves no subcommand or host open: where the text cannot show
whether a word is one of these, it is taken to be. A person's template is doubted only where the text shows it.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from skill_store.tools.commands import MAX_PARSED, NUMBER_SLOT, WORD_SLOT, Syntax, as_template, parsable, parse_shell
from skill_store.tools.plain import doubt
from skill_store.tools.programs import NETWORK, hosts, subcommands
from skill_store.tools.sql import sql_writes

_WRAPPER = re.compile(
    r"sudo|doas|su|runuser|env|nice|ionice|nohup|time|timeout|watch|xargs|parallel|eval|command|builtin|source|\."
    r"|stdbuf|setsid|setpriv|nsenter|unshare|[sl]trace|busybox|(?:ba|da|z|k|a|c|tc|fi)?sh|npx|uvx|make|systemd-run"
)
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|node|php|lua|java|deno|pwsh|powershell|Rscript)[\d.]*")
_WITH_A_TARGET = re.compile(r"ssh|su|gosu|chroot|flock|taskset")
"""These name a host, or the like, before the program."""
_RUNNING_WORDS = {"exec": 1, "run": 0, "-exec": 0, "-execdir": 0, "-ok": 0, "-okdir": 0, "--entrypoint": 0}
"""After each, how many operands come before a program."""
_CHOOSES_CODE = re.compile(r"(?:^|\s)(?:--entrypoint|--image|\w*(?:PATH|PRELOAD|PAGER|EDITOR|COMMAND|ENV))=")
_HOST_OPTION = re.compile(r"(?i)-[hs]$|--?[\w-]*(host|server|addr|url|endpoint|connect|broker|node|context|proxy)")
_HOST = re.compile(r"\w+://[^/\s]*|\S*(?:@|::)\S*|(?i:\w*(?:host|server|addr)\w*)=\S+")
_PIECE = re.compile(
    rf"""(?x) (?P<time>\d{{4}}-\d\d-\d\d(?:T[\d:.+]+Z?)? | \b\d\d:\d\d:\d\d\b)
    | {_HOST.pattern}   # a host, which stays
    | (?<=/)(?P<in_path>\w[\w-]*+)(?!\.\d) | [\w-]+(?:\.[\w-]+)+(?::\d+)? | [\w-]+[:/]   # so does what may be one
    | (?<![\w$-])(?P<alone>\w[\w-]*)"""
)
_IDENTIFIER = re.compile(r"(?:^|[-_])\d|\d{4}|[-_].*\d\D*\d|\d\D+\d\D+\d")
"""As in `db-1` or `api-x7f9c`, and not in `s3`, `x509`, `md5sum` or `list-objects-v2`."""


def _simple_commands(node: Any) -> Iterator[list[Any]]:
    """Each one's words, the program first."""
    if node.type == "command":
        yield [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
    for child in node.named_children:
        yield from _simple_commands(child)


def _unquoted(node: Any) -> str:
    return re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", node.text.decode())


def _name(word: str) -> str:
    return re.sub(r"""["'\\]""", "", word).rpartition("/")[2]


def _runs_more(name: str) -> bool:
    return bool(_WRAPPER.fullmatch(name) or _INTERPRETER.fullmatch(name))


def _may_be_a_value(previous: str) -> bool:
    return bool(re.fullmatch(r"--?\w[\w-]*", previous)) and previous not in ("-t", "-it", "-ti", *_RUNNING_WORDS)


def _program_places(words: list[str]) -> Iterator[int]:
    """Where a word may name what is run: the first, and whatever a program such as sudo goes on to run."""
    ahead = {0}  # under each reading so far, how many operands come before the next program
    separated = "--" in words and not {"kubectl", "oc"}.isdisjoint(map(_name, words))
    for place, (previous, word) in enumerate(pairwise(["", *words])):
        if word == "--" and (ahead or separated):
            ahead, separated = {0}, False
        elif word in _RUNNING_WORDS and not separated:
            ahead = {_RUNNING_WORDS[word] if place and words[place + 2 :] else 0}
        elif not place or not re.fullmatch(r"(?s)-.*|\w+=\S*|\d[\d.]*[smhd]?", word):
            is_program, name = 0 in ahead, _name(word)
            ahead = {count - 1 for count in ahead if count} | (ahead if _may_be_a_value(previous) else set())
            if is_program:
                yield place
                if _WITH_A_TARGET.fullmatch(name):
                    ahead.add(1)
                if _runs_more(name):
                    ahead.add(0)


def _has_slot(text: str) -> bool:
    return WORD_SLOT in text or NUMBER_SLOT in text


def _sql_flaw(text: str) -> str | None:
    if re.search(rf"(?:{WORD_SLOT}|[A-Za-z_]{NUMBER_SLOT})[\w\"]*\s*\(", text):
        return "a slot names the function that it calls"
    return "its SQL may write or lock" if sql_writes(text) else None


def _shell_flaws(text: str) -> Iterator[str | None]:
    root, chosen = parse_shell(text), "a slot could choose the program that it runs"
    if root.has_error and _has_slot(text):
        yield "it is not a shell command that can be parsed"
    for words in ([_unquoted(node) for node in command] for command in _simple_commands(root)):
        places = list(_program_places(words))
        if _has_slot(text) and _runs_more(last := _name(words[places[-1]])) and last not in ("env", "make"):
            yield chosen  # it is given no program, so it runs its input
        for place in places:
            in_shell = not any(_INTERPRETER.fullmatch(_name(word)) for word in words[:place])
            if place and in_shell and re.search(r"\s", words[place]):  # a script, as after `sh -c`
                yield flaw(words[place], "shell")
            elif _has_slot(words[place]) or ("$" in words[place] and _has_slot(text)):
                yield chosen
            elif any(WORD_SLOT in word for word in subcommands(_name(words[place]), words[place + 1 :], WORD_SLOT)):
                yield "a slot could choose the subcommand that it runs"
        names = " ".join(_name(words[place]) for place in places)
        for option, value in pairwise(words):
            if re.fullmatch(r"-[A-Za-z]*[ce]|--command|--execute", option) and re.search(r"sql\b", names):
                yield _sql_flaw(value)
            elif option in ("-f", "--file") and _has_slot(value) and re.search(r"(sql|awk|\bsed)\b", names):
                yield chosen
    if any(_has_slot(rest.partition(" ")[0]) for rest in _CHOOSES_CODE.split(text)[1:]):
        yield chosen


@lru_cache(65536)
def flaw(template: str, syntax: Syntax) -> str | None:
    """Why this template, or this command, cannot be taken for a read."""
    text = parsable(template)
    if syntax == "shell":
        try:
            return next(filter(None, _shell_flaws(text)), None)
        except RecursionError:
            return "it is nested too deeply"
    return _sql_flaw(text) if syntax == "sql" else None


@lru_cache(65536)  # scripts inside scripts are met again at each level
def opens_a_host(template: str) -> bool:
    """Whether a slot could send a shell command to any host. One that a domain follows, or a number, cannot."""
    for command in _simple_commands(parse_shell(parsable(template))):
        words = [_unquoted(node) for node in command]
        for place in _program_places(words):
            if place and " " in words[place] and opens_a_host(words[place]):  # a script, as after `sh -c`
                return True
            for host in hosts(_name(words[place]), words[place + 1 :], WORD_SLOT):
                if host.endswith(WORD_SLOT) or set(host.split(".")) == {NUMBER_SLOT}:
                    return True
    return False


def _opened(text: str, paths_only: bool = False) -> str:
    """With a slot for each number, time and identifier that cannot be a host."""

    def slot(piece: re.Match[str]) -> str:
        value = piece["in_path"] or (not paths_only and piece["alone"]) or ""
        if value.isdigit():
            return "<number>"
        return "<word>" if piece["time"] or _IDENTIFIER.search(value) else piece[0]

    return _PIECE.sub(slot, text)


@lru_cache(4096)
def mention(name: str) -> re.Pattern[str]:
    """The name as a whole word, or as part of one such as `billing_app` or `billing.log`."""
    return re.compile(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])")


class _Word(NamedTuple):
    """A word of a shell command, other than a program."""

    node: Any
    may_be_a_host: bool
    is_data: bool
    """Whether its place shows that it is no subcommand."""


def _words(text: str) -> Iterator[_Word]:
    for command in _simple_commands(parse_shell(text)):
        words = [_unquoted(node) for node in command]
        programs, past_subcommand = set(_program_places(words)), False
        networked = any(NETWORK.fullmatch(_name(word)) for word in words)
        for place, (previous, word) in enumerate(pairwise(["", *words])):
            node, is_value = command[place], _may_be_a_value(previous)
            if place in programs:
                past_subcommand = False
                if place and " " in word:  # a script, as after `ssh web`
                    yield _Word(node, may_be_a_host=True, is_data=False)
            elif not any(_simple_commands(node)):  # a command inside it has its own turn
                names_a_host = _HOST_OPTION.match(word) or (is_value and _HOST_OPTION.match(previous))
                is_data = past_subcommand or (is_value and word.isdigit()) or " " in word or word.startswith("--")
                yield _Word(node, networked or bool(names_a_host), is_data)
                past_subcommand |= not is_value and not word.startswith("-")


def _is_place_for_a_name(text: str, syntax: Syntax, at: int, is_plain: bool) -> bool:
    """A host stays as it was run. So does what may be a subcommand, unless the program is known to have none there."""
    if syntax != "shell":
        return True
    offset = len(text[:at].encode())
    word = next((word for word in _words(text) if word.node.start_byte <= offset < word.node.end_byte), None)
    if not word or any(host.start() <= at < host.end() for host in _HOST.finditer(text)):
        return False
    before = word.node.text[: offset - word.node.start_byte].decode()
    if "/" in before.rpartition("://")[2]:
        return True
    is_option = before.startswith("-") and "=" not in before
    is_data = word.is_data and not re.match(r"[\w-]+[.:/]", text[at:])  # with more after it, it may be a host
    return not (word.may_be_a_host or is_option) and (is_plain or is_data)


def _with_identifiers(text: str, syntax: Syntax) -> str:
    if syntax == "sql":  # only values: a name with a digit is a table's or a function's
        return re.sub(r"'[^']*'|(?<![\w.$])\d+(?![\w.])", lambda value: _opened(value[0]), text)
    if syntax != "shell":
        return _opened(text)
    spelled = bytearray(text.encode())
    for node, may_be_a_host, is_data in sorted(_words(text), key=lambda word: -word.node.start_byte):
        opened = _opened(node.text.decode(), paths_only=may_be_a_host or not is_data)
        spelled[node.start_byte : node.end_byte] = opened.encode()
    return spelled.decode()


def template_of(command: str, syntax: Syntax, names: Collection[str] = ()) -> str:
    """A guess at a command's template, in its own spelling, with slots for its identifiers and for these names.

    Where a slot would not be safe, or would cast doubt on a plain read, the word stays.
    """
    if len(command) > MAX_PARSED or flaw(command, syntax):
        return command
    is_plain = not doubt(command, syntax)

    def is_safe(template: str) -> bool:
        too_open = flaw(template, syntax) or (syntax == "shell" and opens_a_host(template))
        return not (too_open or (is_plain and doubt(template, syntax))) and bool(as_template(command, template, syntax))

    text = command
    for name in sorted(names, key=lambda name: (-len(name), name)):
        for found in reversed(list(mention(name).finditer(text))):
            opened = text[: found.start()] + WORD_SLOT + text[found.end() :]
            if _is_place_for_a_name(text, syntax, found.start(), is_plain):
                text = opened if is_safe(opened.replace(WORD_SLOT, "<word>")) else text
    templates = (each.replace(WORD_SLOT, "<word>") for each in (_with_identifiers(text, syntax), text))
    return next((each for each in templates if each == command or is_safe(each)), command)
