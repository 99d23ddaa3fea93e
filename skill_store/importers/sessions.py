"""The session files of Claude Code, Codex and OpenClaw: a line for each message, among lines of bookkeeping."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from skill_store.importers.events import Event, scalars
from skill_store.importers.messages import Log, events_in

_CODEX_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_CLAUDE_LINES_WITH_NO_SESSION = ("summary", "file-history-snapshot")
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_FROM_THE_PROGRAM = re.compile(
    r"<(environment_context|user_instructions|turn_aborted|system-reminder|task-notification|ide_\w+"
    r"|(?:local-)?command-(?:name|message|stdout|stderr|caveat))>.*?(?:</\1>|\Z)"
    r"|</?command-args>|\A# AGENTS\.md instructions.*?(?:</INSTRUCTIONS>|\Z)|\A\[Request interrupted by user[^\]]*\]"
    r"|^[^\n]{1,80} \(untrusted[^)\n]{0,40}\):\n```json\n.*?(?:\n```|\Z)",
    re.DOTALL | re.MULTILINE,
)
"""What these programs put in the person's turn, which the person did not type."""
_STAMP = re.compile(r"\A\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]{0,20}\] ")


def is_line(record: dict[str, Any]) -> bool:
    """Whether only a session file has such a line."""
    kind = record.get("type")
    return isinstance(kind, str) and (
        bool(record.keys() & {"sessionId", "session_id"})
        or kind in _CLAUDE_LINES_WITH_NO_SESSION
        or (kind in _CODEX_LINES and "payload" in record)
        or (kind == "session" and "id" in record)
        or (kind == "message" and isinstance(record.get("message"), dict))
    )


class Session:
    """One file's lines, taken in order."""

    def __init__(self, place: str) -> None:
        self.place = place
        self._id: str | None = None
        self._time: Any = None
        self._attributes: dict[str, Any] = {}
        self._events: list[Event] = []
        self._seen: set[str] = set()
        self._is_subagents: bool | None = None
        """Whether the whole file is a sub-agent's, as its first message shows."""

    def add(self, line: dict[str, Any]) -> None:
        kind = line.get("type")
        header = line["payload"] if kind == "session_meta" else line
        named = (
            header.get("id") if kind in ("session_meta", "session") else line.get("sessionId", line.get("session_id"))
        )
        self._id = self._id or (named and str(named))
        self._attributes = scalars({name: header.get(name) for name in ("cwd", "gitBranch")}) | self._attributes
        message = line.get("payload" if kind == "response_item" else "message")
        if not isinstance(message, dict) or any(map(line.get, _NOT_SAID)) or line.get("uuid") in self._seen:
            return
        self._seen.update(filter(None, [line.get("uuid")]))
        is_aside = bool(line.get("isSidechain") or line.get("parent_tool_use_id"))
        if self._is_subagents is None:
            self._is_subagents, self._time = is_aside, line.get("timestamp")
            if is_aside and self._id:
                self._id += f"-{line.get('agentId') or line.get('uuid')}"
        for event in _typed(events_in({"role": kind} | message if kind in ("user", "assistant") else message)):
            if event.is_about_a_call or is_aside == self._is_subagents:
                self._events.append(replace(event, time=line.get("timestamp")))

    def log(self) -> Log | None:
        """None where nothing was said."""
        return Log(self._events, self._id, self._time, [], self._attributes, []) if self._events else None


def _typed(events: Iterator[Event]) -> Iterator[Event]:
    for event in events:
        if event.kind != "user":
            yield event
        elif text := _STAMP.sub("", _FROM_THE_PROGRAM.sub("", event.value).strip()):
            yield replace(event, value=text)
