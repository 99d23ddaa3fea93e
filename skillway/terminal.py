"""The conversation in a terminal. Input is read all the time, so that what is typed interrupts the work."""

import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from agent.chat.conversation import Conversation
from skill_store.errors import SkillwayError
from skillway.cli.common import say, warn

PASTE_SECONDS = 0.05
"""Lines that arrive this close together were pasted, and are one message."""


def converse(conversation: Conversation) -> None:
    typed: SimpleQueue[str | None] = SimpleQueue()
    interactive = sys.stdin.isatty()

    def listen() -> None:
        with open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False) as lines:
            for line in lines:
                typed.put(line.rstrip("\n"))
        typed.put(None)

    def message() -> str | None:
        print("> " * interactive, end="", flush=True)
        lines = [typed.get()]
        with suppress(Empty):
            while interactive and lines[-1] is not None:
                lines.append(typed.get(timeout=PASTE_SECONDS))
        if lines[-1] is None and len(lines) > 1:
            typed.put(lines.pop())
        return None if lines[0] is None else "\n".join(map(str, lines))

    threading.Thread(target=listen, daemon=True).start()
    say(conversation.opening())
    with suppress(KeyboardInterrupt):
        while not conversation.over and (text := message()) is not None:
            try:
                for reply in conversation.turn(text) if text.strip() else ():
                    say(f"\n{reply}")
                    sys.stdout.flush()
                    if interactive and not typed.empty():
                        break
            except SkillwayError as error:
                warn(f"error: {error}")
    if conversation.case:
        say(
            f"\nCase {conversation.case}."
            + f" Resume it with: skillway chat --resume {conversation.case}" * (not conversation.over)
        )
