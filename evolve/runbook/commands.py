"""The commands in a runbook's blocks, and the placeholders in those."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from evolve.runbook.outline import Block
from skill_store.story.language import variable_for
from skill_store.tools.commands import Syntax
from skill_store.tools.sql import is_sql

SPAN = re.compile(r"`+([^`]+)`+")
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "shell-session", "sh-session", "terminal")
_SQLS = ("sql", "psql", "pgsql", "postgres", "postgresql", "mysql")
_PROMPT = re.compile(r"\s*(?:\S+@\S+?[$#]|\$|%|❯) ")
_ASSIGNMENT = re.compile(r"""(?m)^\s*(?:\$ )?(?:export )?([A-Za-z_]\w*)=["']?([^\s"'`()]+)["']?[ \t]*(#.*)?$""")
_FOLLOWS = re.compile(r"(\b(?:tail|logs|journalctl)\b[^|]*?) (?:-[fF]|--follow)(?= |$)")
_MARKED = (
    r"<(?P<angled>[A-Za-z][\w -]{0,40})>|\{\{ ?(?:\$labels\.)?(?P<doubled>[A-Za-z]\w*) ?\}\}"
    r"|\$\{(?P<braced>[A-Za-z]\w*)\}|(?<![%$@{])\{(?P<curly>[A-Za-z][\w-]*)\}|\[(?P<square>[A-Z][A-Z_]{2,})\]"
    r"|\$(?P<bare>[A-Za-z]\w+)"
)
_IN_CAPITALS = re.compile(
    r"(?<=/)[A-Z]{3,}(?=[./_][a-z])|\b(?:YOUR|MY)_[A-Z_]+\b|(?<=[ /=])[A-Z]+_(?:NAME|ID)\b(?![=,])"
)
_EXPLAINED = re.compile(
    r"(?:[Rr]eplace|[Ss]ubstitute|[Ww]here|把|将) ?`?([A-Z][A-Z_]{2,})\b`? ?(?:with|by|is|for|替换|换)"
)
_OF_THE_SHELL = re.compile(r"(?i)(?:.*_)?(?:ur[il]|dsn|token|password|pass|key|secret|dir|home|path|port|user|nf)")
_SHORT = {"ns": "namespace", "svc": "service"}


@dataclass(frozen=True)
class Command:
    text: str
    syntax: Syntax


def _logical_lines(code: str) -> Iterator[str]:
    """Continued lines are joined. A comment, and the body of a here-document, are left out."""
    pending, here = "", None
    for line in code.splitlines():
        if here:
            here = None if line.strip() == here else here
            continue
        pending = f"{pending} {line.strip()}".strip()
        bare = re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""", lambda quoted: "_" * len(quoted[0]), pending)
        if comment := re.search(r"(?:^|\s)#", bare):
            pending, bare = pending[: comment.start()].rstrip(), bare[: comment.start()].rstrip()
        if re.search(r"""["']|(?:\\|\||&&)$""", bare):
            pending = pending.removesuffix("\\").rstrip()
            continue
        here = document[1] if (document := re.search(r"""<<-? ?["']?([A-Z]+)""", pending)) else None
        yield from filter(None, [pending])
        pending = ""


def commands_in(block: Block) -> Iterator[Command]:
    """All that may be one. Most spans and unmarked blocks are not, and then they are no plain read either."""
    if block.language in _SQLS or (block.language == "" and is_sql(block.text)):
        statements = re.split(r";[ \t]*(?:\n|$)", re.sub(r"(?m)(?:^|\s)--\s.*$", "", block.text))
        yield from (Command(" ".join(text.split()), "sql") for text in statements if text.strip())
    elif block.language is None:
        for span in (text.strip() for text in SPAN.findall(block.text) if " " in text.strip()):
            yield Command(span.removeprefix("$ "), "sql" if is_sql(span) else "shell")
    elif block.language in _SHELLS:
        lines = block.text.splitlines()
        if any(map(_PROMPT.match, lines)):  # then the other lines are output
            typed = (n for n, line in enumerate(lines) if _PROMPT.match(line) or (n and lines[n - 1].endswith("\\")))
            lines = [lines[n][prompt.end() :] if (prompt := _PROMPT.match(lines[n])) else lines[n] for n in typed]
        yield from (
            Command(line, "shell") for line in _logical_lines("\n".join(lines)) if not _ASSIGNMENT.fullmatch(line)
        )


def ending(command: Command) -> Command:
    """One that would follow a log for ever reads it once."""
    return Command(_FOLLOWS.sub(r"\1", command.text), command.syntax)


def input_name(spelled: str) -> str:
    """`<pod-name>`, `$POD` and `YOUR_POD` are all `pod`."""
    name = re.sub(r"^(?:your|my)_|_name$", "", re.sub(r"\W+", "_", spelled.lower()))
    return variable_for(_SHORT.get(name, name))


class Placeholders:
    """What stands for a value in one runbook's commands."""

    def __init__(self, blocks: Sequence[Block], also: Collection[str] = ()) -> None:
        """`also` are words that a person says are placeholders, such as an example's name."""
        prose = " ".join(block.text for block in blocks if block.language is None)
        code = "\n".join(command.text for block in blocks for command in commands_in(block))
        explained = set(_EXPLAINED.findall(prose))
        bare = sorted({*also, *explained, *_IN_CAPITALS.findall(code)}, key=lambda word: (-len(word), word))
        words = rf"|(?<![A-Za-z0-9])(?P<word>{'|'.join(map(re.escape, bare))})(?![A-Za-z0-9])" if bare else ""
        self._pattern = re.compile(_MARKED + words)
        self.constants: dict[str, str] = {}
        """Variables that the runbook sets once and for all."""
        self.examples: dict[str, str] = {}
        """Those that it sets, and says to change."""
        for name, value, remark in _ASSIGNMENT.findall("\n".join(b.text for b in blocks if b.language is not None)):
            if not re.search(r"[<>${}\[]|(?i:^your|\.\.\.)", value):
                (self.examples if remark or name in (*explained, *also) else self.constants)[name] = value

    def pieces(self, text: str, only: Collection[str] | None = None) -> list[str]:
        """Text, input, text, and so on. With `only`, other placeholders stay as they are spelled."""
        pieces, start = [""], 0
        for found in self._pattern.finditer(text):
            spelled, is_variable = found[str(found.lastgroup)], found[0].startswith("$")
            pieces[-1] += text[start : found.start()]
            start = found.end()
            if is_variable and spelled in self.constants:
                pieces[-1] += self.constants[spelled]
            elif (is_variable and _OF_THE_SHELL.fullmatch(spelled)) or input_name(spelled) not in (
                [input_name(spelled)] if only is None else only
            ):
                pieces[-1] += found[0]
            else:
                pieces += [input_name(spelled), ""]
        pieces[-1] += text[start:]
        return pieces

    def inputs(self, text: str) -> set[str]:
        return set(self.pieces(text)[1::2])

    def template(self, text: str) -> str:
        """As the action catalog writes one."""
        return "<word>".join(self.pieces(text)[::2])
