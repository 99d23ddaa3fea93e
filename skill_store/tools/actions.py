"""The action catalog: the one registry of tools, kept as Markdown that a team edits.

An entry is a `##` heading, its guidance as text, and one fenced YAML block.
"""

import json
import re
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from skill_store.errors import SkillwayError, explain
from skill_store.text.files import read_text, read_yaml, write_text
from skill_store.tools.calls import Args
from skill_store.tools.commands import COMMAND_NAMES, Syntax, as_template, canonical, syntax_of
from skill_store.tools.sql import is_sql, sql_writes
from skill_store.tools.templates import flaw

_HEADING = re.compile(r"^##[ \t]+(.*?)[ \t]*$", re.MULTILINE)
_BLOCK = re.compile(r"^```[ \t]*ya?ml[ \t]*\n(.*?)^```[ \t]*$", re.MULTILINE | re.DOTALL | re.IGNORECASE)
_REPLACED = {"input_schema", "effect", "read_only", "syntax"}
_BOUND = re.compile(
    r"(?i)(?:\w*timeout|limit|max_?(?:rows|lines|bytes|chars|results|output\w*))(?:_?(?:s|ms|secs?|seconds))?"
)
_SEARCHES = re.compile(r"(?i)search|grep|(?<![a-z])logs?(?![a-z])")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def properties(schema: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The inputs that a schema describes. The guard refuses a call whose schema is broken, and says why."""
    inputs = schema.get("properties")
    return {name: spec for name, spec in inputs.items() if isinstance(spec, dict)} if isinstance(inputs, dict) else {}


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid", populate_by_name=True, coerce_numbers_to_str=True)

    tool: str = Field(pattern=r"^[^\s`]+( [^\s`]+)*$")
    guidance: str = ""
    layer: str = "live-data"
    effect: Literal["read", "write", "unknown"] = "unknown"
    required_inputs: list[str] = []
    roles: list[str] = []
    version: str = "1"
    fallback: str | None = None
    discovered: str | None = None
    syntax: dict[str, Syntax] | None = None
    """Which arguments are commands or queries, where their names do not say."""
    aliases: dict[str, str] | None = None
    """A command's short options, each with its long name."""
    read_only: list[str] | None = None
    """Templates of commands that only read, though the tool can write."""
    input_schema: dict[str, Any] = Field(default={}, validation_alias="schema", serialization_alias="schema")

    @classmethod
    def from_mcp(cls, tool: dict[str, Any]) -> Self:
        """An entry of a `tools/list` result, whose read-only hint the operator vouches for."""
        schema = tool.get("inputSchema") or {}
        return cls(
            tool=tool["name"],
            guidance=tool.get("description") or "",
            effect="read" if (tool.get("annotations") or {}).get("readOnlyHint") is True else "write",
            required_inputs=schema.get("required", []),
            input_schema=schema,
        )

    @cached_property
    def defaults(self) -> Args:
        return {name: spec["default"] for name, spec in properties(self.input_schema).items() if "default" in spec}

    @cached_property
    def inputs(self) -> dict[str, dict[str, Any]]:
        """Each input's schema, the required ones first."""
        return {name: {} for name in self.required_inputs} | properties(self.input_schema)

    def as_read(self, args: Args) -> Args | None:
        """None if the call may write. A command that fits a template comes back in the template's own spelling."""
        if self.effect == "read":
            return None if self._has_writing_sql(args) else args
        name, syntax = next(_commands(self, args), ("", "text")) if self.read_only else ("", "text")
        if syntax == "text" or self.beside_command(name, args):
            return None
        aliases = tuple((self.aliases or {}).items())
        for template in self.read_only or ():
            spelled = as_template(args[name], template, syntax, aliases)
            if spelled and not flaw(template, syntax) and not flaw(spelled, syntax):
                return args | {name: spelled}
        return None

    def beside_command(self, command: str, args: Args) -> str | None:
        """The first other argument that may change what the command does."""
        return next((name for name in args if name != command and not self._is_inert(name, args[name])), None)

    def _is_inert(self, name: str, value: Any) -> bool:
        """Whether an argument beside a command leaves alone what it does. `force`, `dry_run` or `env` may not."""
        is_bound = type(value) in (int, float) and bool(_BOUND.fullmatch(name))
        return is_bound or value in (None, "", [], {}) or (name in self.defaults and value == self.defaults[name])

    @cached_property
    def _searches(self) -> bool:
        """What a tool looks for in logs or documents may only look like SQL."""
        return self.layer != "live-data" or ("sql" not in self.tool.lower() and bool(_SEARCHES.search(self.tool)))

    def _has_writing_sql(self, args: Args) -> bool:
        """Alone or in a list, whatever its argument is called."""
        for name, value in args.items():
            syntax = (self.syntax and self.syntax.get(name)) or ("sql" if name == "sql" else None)
            for text in value if isinstance(value, list) else (value,):
                if isinstance(text, str) and (syntax == "sql" or (not syntax and is_sql(text) and not self._searches)):
                    if sql_writes(text):
                        return True
        return False

    def flaws(self) -> dict[str, str]:
        """The templates that make no call a read, each with the reason."""
        flaws = {}
        for template in self.read_only or ():
            commands = _commands(self, dict.fromkeys([*(self.syntax or ()), *self.inputs], template))
            _, syntax = next(commands, ("", "sql" if is_sql(template) else "shell"))
            if reason := flaw(template, syntax):
                flaws[template] = reason
        return flaws

    def entry(self) -> str:
        fields = self.model_dump(by_alias=True, exclude={"guidance"}, exclude_none=True)
        block = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=None, width=10**6)
        # A server's description stays one paragraph of text: it cannot open an entry, a block or a comment.
        guidance = " ".join(self.guidance.replace("`", "'").replace("<!--", "< !--").split()).lstrip("# ")
        if "`" in block or "<!--" in block:
            block = json.dumps(fields).replace("`", r"\u0060").replace("<", r"\u003c") + "\n"
        return f"## {self.tool.replace('<!--', '')}\n\n{guidance}\n\n```yaml\n{block}```\n"


def _commands(action: Action | None, args: Args) -> Iterator[tuple[str, Syntax]]:
    declared = (action and action.syntax) or {}
    for name, value in args.items():
        if isinstance(value, str) and (syntax := declared.get(name) or syntax_of(name, value)) != "text":
            yield name, syntax


class Actions:
    def __init__(self, actions: Iterable[Action] = ()) -> None:
        self.by_tool = {action.tool: action for action in actions}
        self._defaults = {tool: action.defaults for tool, action in self.by_tool.items()}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(action for action, _ in _entries(read_text(path), path)) if path.exists() else cls()

    def writes(self, tool: str, args: Args) -> bool:
        action = self.by_tool.get(tool)
        return action is not None and action.effect != "unknown" and action.as_read(args) is None

    def unconfirmed(self, tool: str, args: Args) -> bool:
        """Whether nobody has said that this call reads, nor that it writes. Live, it is never taken for a read."""
        action = self.by_tool.get(tool)
        return not action or (action.effect == "unknown" and action.as_read(args) is None)

    def commands(self, tool: str, args: Args) -> list[tuple[str, Syntax]]:
        return list(_commands(self.by_tool.get(tool), args))

    def plain(self, tool: str, args: Args) -> Args:
        """The arguments without nulls and spelled-out defaults."""
        defaults = self._defaults.get(tool, {})
        return {name: value for name, value in args.items() if value is not None and value != defaults.get(name)}

    def key(self, tool: str, args: Args) -> Hashable:
        plain, action = self.plain(tool, args), self.by_tool.get(tool)
        if (action and action.syntax) or not COMMAND_NAMES.isdisjoint(plain):
            aliases = tuple(((action and action.aliases) or {}).items())
            plain |= {name: canonical(plain[name], syntax, aliases) for name, syntax in _commands(action, plain)}
        try:
            return tool, frozenset(plain.items())
        except TypeError:
            return tool, json.dumps(plain, sort_keys=True)


def _entries(text: str, path: Path) -> Iterator[tuple[Action, slice]]:
    text = _COMMENT.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)
    headings = list(_HEADING.finditer(text))
    seen = set()
    for heading, end in zip(headings, [*(later.start() for later in headings[1:]), len(text)], strict=False):
        if not (block := _BLOCK.search(text, heading.end(), end)):
            line = text.count("\n", 0, heading.start()) + 1
            raise SkillwayError(f"{path}:{line}: the entry {heading[1]!r} needs a ```yaml block, closed by ```")
        line = text.count("\n", 0, block.start(1)) + 1
        fields = read_yaml(block[1], path, line) or {}
        if not isinstance(fields, dict):
            raise SkillwayError(f"{path}:{line}: write fields here, such as `effect: read`")
        guidance = (text[heading.end() : block.start()] + text[block.end() : end]).strip()
        try:
            action = Action.model_validate({"tool": heading[1], "guidance": guidance, **fields})
        except ValidationError as error:
            raise SkillwayError(f"{path}:{line}: {explain(error)}") from error
        if action.tool in seen:
            raise SkillwayError(f"{path}:{line}: a second entry for {action.tool!r}; keep one")
        seen.add(action.tool)
        yield action, slice(heading.start(), block.end() + 1)


def register(path: Path, actions: Iterable[Action], replace: bool = True) -> None:
    """Add entries. To `replace` one is to give it the new schema and effect, and keep all else that the team wrote."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        _register(path, actions, replace)


def _register(path: Path, actions: Iterable[Action], replace: bool) -> None:
    text = read_text(path) if path.exists() else "# Action catalog\n"
    new = {action.tool: action for action in actions}
    for old, span in reversed(list(_entries(text, path))):
        action = new.pop(old.tool, None)
        if action and replace:
            action.read_only, action.syntax = action.read_only or old.read_only, action.syntax or old.syntax
        if replace and action and action.model_dump(include=_REPLACED) != old.model_dump(include=_REPLACED):
            changes = action.model_dump(include={*_REPLACED, "required_inputs"})
            version = str(int(old.version) + 1) if old.version.isdecimal() else old.version
            block = _BLOCK.search(old.model_copy(update={**changes, "version": version}).entry())
            assert block
            start = span.start + next(_BLOCK.finditer(text[span])).start()
            text = text[:start] + block[0] + "\n" + text[span.stop :]
    write_text(path, "\n".join([text.rstrip("\n") + "\n", *(action.entry() for action in new.values())]))


def read_tools_list(path: Path) -> list[Action]:
    """The tools of a saved MCP `tools/list` result."""
    try:
        listing = json.loads(read_text(path))
        listing = listing.get("result", listing)["tools"] if isinstance(listing, dict) else listing
        return [Action.from_mcp(tool) for tool in listing]
    except json.JSONDecodeError as error:
        raise SkillwayError(f"{path}:{error.lineno}: not JSON: {error.msg}") from error
    except (KeyError, TypeError, AttributeError, ValidationError, RecursionError) as error:
        expected = '{"tools": [{"name": ..., "inputSchema": ...}]}'
        raise SkillwayError(f"{path}:1: not an MCP tools/list result, which looks like {expected}") from error
