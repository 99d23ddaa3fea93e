"""The session files of Claude Code, Codex and OpenClaw: a line for each message, among lines of bookkeeping."""

import re
from collections.abc import Iterator
from typing import Any

from skill_store.importers.events import Event, scalars
from skill_store.importers.messages import Log, events_in

_CODEX_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_CLAUDE_LINES = ("user", "assistant", "system", "result", "queue-operation")
_CLAUDE_LINES_WITH_NO_SESSION = ("summary", "file-history-snapshot")
_KNOWN_LINES = {*_CODEX_LINES, *_CLAUDE_LINES, *_CLAUDE_LINES_WITH_NO_SESSION, "session", "message"}
_LIKE_A_CALL = re.compile(r"(?i)(tool|function)[-_.]?(call|use)$")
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
        "sessionId" in record
        or ("session_id" in record and kind in _CLAUDE_LINES)
        or kind in _CLAUDE_LINES_WITH_NO_SESSION
        or (kind in _CODEX_LINES and "payload" in record)
        or (kind == "session" and "id" in record)
        or (kind == "message" and isinstance(record.get("message"), dict))
    )


class Session:
    """One file's lines, taken in order."""

    def __init__(self, place: str) -> None:
        self.place = place
        self.is_known = False
        """Whether any line is of a kind that these programs write. Other logs may have a `sessionId` too."""
        self._id: str | None = None
        self._time: Any = None
        self._attributes: dict[str, Any] = {}
        self._events: list[Event] = []
        self._seen: set[str] = set()
        self._is_subagents: bool | None = None
        """Whether the whole file is a sub-agent's, as its first message shows."""

    def add(self, line: dict[str, Any]) -> None:
        kind = line.get("type")
        self.is_known |= kind in _KNOWN_LINES
        if _LIKE_A_CALL.search(str(kind)):
            self._events.append(Event("unread", f"a line of type `{kind}`"))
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
                self._events.append(event._replace(time=line.get("timestamp")))

    def log(self) -> Log | None:
        """None where nothing was said."""
        return Log(self._events, self._id, self._time, [], self._attributes, []) if self._events else None


def _typed(events: Iterator[Event]) -> Iterator[Event]:
    for event in events:
        if event.kind != "user":
            yield event
        elif text := _STAMP.sub("", _FROM_THE_PROGRAM.sub("", event.value).strip()):
            yield event._replace(value=text)
