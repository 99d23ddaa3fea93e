"""The command line. A command imports what it needs when it runs, so that the rest start quickly."""

import io
import os
import sys
from typing import Annotated

import typer

from skill_store.concurrency.workers import spare_the_collector
from skill_store.errors import SkillwayError
from skill_store.storage.state import StateError
from skillway.cli import cases, fixes, knowledge, learning, live, replay, review, skills, upkeep, verdicts, workspace
from skillway.cli.common import group, warn

_STORAGE_FAULTS = ("IOException", "TransactionException", "FatalException", "SerializationException")
app = group("A self-evolving skill store for diagnostic agents. Start with `skillway demo`.")
for commands in (learning, live, fixes, cases, verdicts, replay, skills, knowledge, review, workspace, upkeep):
    app.add_typer(commands.app)


@app.callback()
def options(
    home: Annotated[str | None, typer.Option(help="The workspace. Default: $SKILLWAY_HOME, or ~/.skillway.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Whose cases and skills. Default: $SKILLWAY_TENANT.")] = None,
) -> None:
    os.environ.update({name: value for name, value in (("SKILLWAY_HOME", home), ("SKILLWAY_TENANT", tenant)) if value})


def main() -> None:
    spare_the_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):  # under cron the locale may be ASCII
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="skillway")
    except SkillwayError as error:
        warn(f"error: {error}")
    except OSError as error:
        warn(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    except StateError as error:
        warn(f"error: the workspace's inbox.sqlite cannot be used: {error}")
    except Exception as error:
        from skill_store.text.surrogates import mended

        if type(error).__name__ in _STORAGE_FAULTS:  # by name, since importing duckdb takes long
            warn(f"error: the workspace's traces.duckdb cannot be used: {error}")
        elif "surrogate" in str(error) and (odd := [arg for arg in sys.argv if mended(arg) != arg]):
            warn(f"error: {odd[0]!a} is not UTF-8 text. Set your terminal to UTF-8.")
        else:
            raise
    sys.exit(1)
