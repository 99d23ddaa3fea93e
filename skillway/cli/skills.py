"""Commands for the catalog."""

from pathlib import Path
from typing import Annotated

import typer

from skill_store.workspace import Workspace, current_user
from skillway.cli.common import Json, Reason, group, say, say_json, say_table, warn

app = group()
skills = group("Review and manage the catalog.")
app.add_typer(skills, name="skills")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Reference = Annotated[str, typer.Argument(metavar="NAME[@DIGEST]")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


@skills.command("list")
def list_(as_json: Json = False) -> None:
    """List skills, with their active versions and drafts."""
    rows = Workspace().catalog.overview()
    if as_json:
        say_json(rows)
    elif rows:
        say_table([name.upper() for name in rows[0]], (list(row.values()) for row in rows))
    else:
        say("No skills yet. `skillway evolve` learns them from labelled cases.")


@skills.command()
def show(reference: Reference, as_json: Json = False) -> None:
    """Show a skill, its gate report, and a real example of each branch's evidence."""
    from skill_store.story.record import counts
    from skillway.render.examples import branch_examples, why_unproved
    from skillway.render.reports import gate_lines, lineage_lines

    workspace = Workspace()
    version = workspace.catalog.find(reference)
    skill = workspace.catalog.stored(version)
    examples = branch_examples(workspace, skill) if version.tenant in (None, workspace.tenant) else []
    if as_json:
        say_json(
            {**version.model_dump(mode="json", exclude={"shaping", "spent"}), "text": skill.text, "branches": examples}
        )
        return
    say(skill.text)
    say(f"{version.name}@{version.digest}: {version.status}, by {version.author}, {version.time[:16]}")
    for line in (
        *(lineage_lines(version.lineage) if version.lineage else ()),
        *(gate_lines(version.gate) if version.gate else ()),
    ):
        say(f"  {line}")
    for each in examples:
        why = why_unproved(skill, version, each["key"])
        standing = f"hands over: {why}" if why else f"confidence {each['confidence']:.2f}"
        say(f"\n{each['cause']}: {counts(each['agree'], each['disagree'])}, {standing}")
        for line in [f"In case {each['case']}:", *each["evidence"]] if each["case"] else ():
            say(f"  {line}")


@skills.command()
def diff(
    name: Name,
    old: Annotated[str | None, typer.Argument(help="A digest. Default: the parent of NEW.")] = None,
    new: Annotated[str | None, typer.Argument(help="A digest. Default: your edit, or else the latest version.")] = None,
) -> None:
    """Show what changed between two versions."""
    from skill_store.catalog.diff import version_diff

    say("\n".join(version_diff(Workspace().catalog, name, old, new)) or "No difference.")


@skills.command()
def history(name: Name, as_json: Json = False) -> None:
    """Show who did what to a skill, when and why."""
    catalog = Workspace().catalog
    events = catalog.history(catalog.entry(name).name)
    if as_json:
        say_json(events)
    else:
        rows = (
            (e["time"][:19], e["actor"], e["action"], e["digest"], e["reason"])
            for e in events
            if e["action"] != "rescored"
        )
        say_table(["TIME", "WHO", "WHAT", "VERSION", "WHY"], rows, 160)


@skills.command()
def approve(
    reference: Reference,
    override: Annotated[
        bool, typer.Option("--override", help="Merge it though it did not pass. Needs --reason.")
    ] = False,
    reason: Reason = "",
) -> None:
    """Merge a draft that is held for review."""
    name, _, digest = reference.partition("@")
    version = Workspace().catalog.approve(name, digest or None, current_user(), reason, override)
    say(f"Merged {name}@{version.digest}.")


@skills.command()
def reject(reference: Reference, reason: Reason = "") -> None:
    """Turn a draft down. The night will not propose it again."""
    name, _, digest = reference.partition("@")
    say(f"Rejected {name}@{Workspace().catalog.reject(name, digest or None, current_user(), reason).digest}.")


@skills.command()
def pin(name: Name, undo: Undo = False, reason: Reason = "") -> None:
    """Keep the active version: the night only proposes changes to it."""
    Workspace().catalog.pin(name, not undo, current_user(), reason)
    say(f"{'Unpinned' if undo else 'Pinned'} {name}.")


@skills.command()
def disable(name: Name, undo: Undo = False, reason: Reason = "") -> None:
    """Stop a skill from running, and from being relearned."""
    Workspace().catalog.disable(name, not undo, current_user(), reason)
    say(f"{'Enabled' if undo else 'Disabled'} {name}.")


@skills.command()
def rollback(
    name: Name,
    to: Annotated[str | None, typer.Option(help="A digest. Default: the parent.")] = None,
    reason: Reason = "",
) -> None:
    """Go back to an earlier version. Running agents follow on their next case."""
    target = Workspace().catalog.rollback(name, to, current_user(), reason)
    say(f"{name}@{target} is active." if target else f"{name} had no earlier version, so none is active.")


@skills.command()
def add(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A skill's folder, or a folder of them.")]) -> None:
    """Take skills from a folder as drafts. The next night gates them."""
    from skill_store.catalog.export import add_skills

    workspace = Workspace(create=True)
    added, problems = add_skills(workspace.catalog, folder, workspace.actions)
    for problem in problems:
        warn(f"skipped: {problem}")
    say(f"Added as drafts: {', '.join(added)}. `skillway evolve` gates them." if added else "Nothing new was added.")
    raise typer.Exit(bool(problems))


@skills.command()
def share(name: Name, tenant: Annotated[str, typer.Option("--with", metavar="TENANT")], undo: Undo = False) -> None:
    """Let another tenant run a skill. Its example cases stay private."""
    workspace = Workspace()
    workspace.share("skill", workspace.catalog.entry(name).name, tenant, not undo)
    say(f"{name} is {'no longer ' * undo}shared with {tenant}.")


@skills.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Such as .agents/skills or .claude/skills.")],
) -> None:
    """Write each active skill as DIR/<name>/SKILL.md, and remove those withdrawn since the last export."""
    from skill_store.catalog.export import export_skills, published

    done = export_skills(published(Workspace()), folder)
    say(
        f"Wrote {len(done.written)} skills to {folder}"
        + (f", and removed {', '.join(done.removed)}." if done.removed else ".")
    )
    for name in done.left_alone:
        warn(f"{folder / name / 'SKILL.md'} was written or edited by someone else, and is left as it is.")
