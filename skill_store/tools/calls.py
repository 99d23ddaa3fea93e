"""A call, the ways it can go unanswered, and the one seam between a Story and the world."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from skill_store.text.surrogates import read_json

Args = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    args: Args
    why: str = field(default="", compare=False)
    """The thought, or the Story's step, that it comes from."""
    may_fail: bool = field(default=False, compare=False)
    """Whether its failure is no fault of the run: a Story goes on without a lazy read, and a guess may be wrong."""
    reads: bool = field(default=False, compare=False)
    """Whether the guard found that it only reads, so that sending it twice does no harm."""

    def __str__(self) -> str:
        args = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.args.items())
        return f"{self.tool}({args})"


class Unanswered(Exception):
    """A call gave no output."""


class Unrecorded(Unanswered):
    """Nobody made this call in the case that is being replayed."""


class CallFailed(Unanswered):
    """The tool failed, or the guard refused the call."""


class Tools(Protocol):
    def key(self, call: Call) -> Hashable:
        """Equal for two spellings of one call."""

    def writes(self, call: Call) -> bool:
        """Whether earlier reads may be stale once this call was made."""

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        """Answer one of these calls, and say which. Raises Unanswered."""


@dataclass(frozen=True)
class Context:
    """Who a live call is made for. It travels to the tool."""

    tenant: str
    user: str
    trace_id: str
    role: str | None = None


class Toolbox(Protocol):
    """Live tools, as they are: with no guard, and real values."""

    def describe(self) -> Mapping[str, dict[str, Any]]:
        """Each connected tool, as an entry of an MCP `tools/list` result."""

    def call(self, call: Call, context: Context, seconds: float) -> Any:
        """Raises CallFailed, also when the time is up."""


def parsed(output: Any) -> Any:
    """JSON is the same to a Story whether it arrives structured or as text."""
    if isinstance(output, str) and output.lstrip()[:1] in ("{", "["):
        try:
            return read_json(output.encode(errors="backslashreplace"))
        except ValueError:
            pass
    return output


def mcp_output(text: str, structured: Any) -> Any:
    """What a Story sees of an MCP result, whether that is live or in a trace."""
    if structured is None:
        return parsed(text)
    # Servers wrap a result that is not an object, and give the bare one as text.
    wrapped = isinstance(structured, dict) and list(structured) == ["result"] and text and parsed(text) != structured
    return parsed(structured["result"] if wrapped or structured in ({"result": ""}, {"result": []}) else structured)
