"""Writes docs/reference.md from the commands and settings themselves: `uv run python -m tests.reference`."""

from pathlib import Path

import typer

from skillway.cli import app
from skillway.setup import settings_template

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"


def commands(command, path=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))
    if not hasattr(command, "commands"):
        words = [
            "/".join([each.opts[0], *each.secondary_opts])
            if each.opts[0][0] == "-"
            else each.metavar or each.name.upper()
            for each in command.params
        ]
        summary = " ".join(command.help.split()).replace("<", r"\<")
        yield f"| `{' '.join(path)}` | {' '.join(f'`{word}`' for word in words)} | {summary} |"


def reference():
    return "\n".join(
        [
            "# Reference\n",
            "`uv run python -m tests.reference` writes this page.\n",
            "## Commands\n",
            "`--home` and `--tenant` go before the command. `skillway COMMAND --help` explains each option.\n",
            "| command | takes | does |\n|---|---|---|",
            *commands(typer.main.get_command(app)),
            f"\n## Settings\n\n`settings.yaml`, in the workspace:\n\n```yaml\n{settings_template()}```\n",
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
