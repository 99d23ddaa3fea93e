"""Commands for fixes: which there are, what became of them, and which may run with no approval."""

from dataclasses import asdict
from typing import Annotated

import typer

from skill_store.workspace import Workspace, current_user
from skillway.cli.common import Json, Reason, group, say, say_json, say_table

app = group()
fixes = group("The skills' fixes, and which may run with no approval.")
app.add_typer(fixes, name="fixes")

SkillName = Annotated[str, typer.Argument(metavar="SKILL", help="NAME, or NAME@DIGEST to be sure of the version.")]
Cause = Annotated[str, typer.Argument(metavar="CAUSE", help="The finding that it fixes.")]


@fixes.command("list")
def list_fixes(as_json: Json = False) -> None:
    """List the active skills' fixes, with their records."""
    from skill_store.live.trusting import known_fixes

    known = known_fixes(Workspace())
    if as_json:
        say_json(list(map(asdict, known)))
    elif known:
        rows = ((f"{fix.skill}@{fix.version}", fix.cause, fix.runs, fix.record, ", ".join(fix.calls)) for fix in known)
        say_table(["SKILL", "CAUSE", "RUNS", "RECORD", "CALLS"], rows, 10_000)
    else:
        say("No active skill has a fix.")


@fixes.command()
def log(limit: Annotated[int, typer.Option(min=1, max=10**9)] = 50, as_json: Json = False) -> None:
    """List the fixes that were made, latest first."""
    from skill_store.storage.trust import FixLedger

    attempts = FixLedger(Workspace()).attempts(limit)
    if as_json:
        say_json(attempts)
    elif attempts:
        rows = (
            (
                each["time"][:16],
                each["case_id"],
                f"{each['skill']}@{each['version']}",
                each["branch"],
                f"{'trusted' if each['trusted'] else 'approved'} by {each['allowed_by']}",
                each["outcome"] or "unknown: under way, or cut short",
            )
            for each in attempts
        )
        say_table(["TIME", "CASE", "SKILL", "FIX", "ALLOWED", "OUTCOME"], rows, 120)
    else:
        say("No fix has been made.")


@fixes.command()
def trust(
    skill: SkillName,
    cause: Cause,
    per_hour: Annotated[int, typer.Option(min=1, help="Past this rate it needs approval.")] = 1,
    reason: Reason = "",
) -> None:
    """Let one fix of the active version run with no approval, until it fails once."""
    from skill_store.live import trusting

    fix = trusting.trust(Workspace(), skill, cause, per_hour, current_user(), reason)
    say(f"{fix.skill}@{fix.version} may now make {', then '.join(fix.calls)} by itself, up to {per_hour} an hour.")
    say("One failure, or a new version of the skill, ends that.")


@fixes.command()
def distrust(skill: SkillName, cause: Cause, reason: Reason = "") -> None:
    """Make a trusted fix wait for approval again."""
    from skill_store.live import trusting

    fix = trusting.distrust(Workspace(), skill, cause, current_user(), reason)
    say(f"The fix for {fix.cause} needs approval again.")
