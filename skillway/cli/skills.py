"""Commands for the catalog."""

from pathlib import Path
from typing import Annotated

import typer

from skill_store.catalog.stops import branch_named
from skill_store.errors import SkillwayError
from skill_store.workspace import Workspace, current_user
from skillway.cli.common import Json, Reason, cell, group, say, say_json, say_table, warn

app = group()
skills = group("Review and manage the catalog.")
app.add_typer(skills, name="skills")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Reference = Annotated[str, typer.Argument(metavar="NAME[@DIGEST]")]
ConfirmReads = Annotated[
    bool, typer.Option("--confirm-reads", help="Confirm, as reads, its commands that plainly only read.")
]
BranchName = Annotated[str, typer.Argument(metavar="BRANCH", help="Its cause, or CAUSE#KEY where a cause has several.")]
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
        say("No skills yet. `skillway evolve` learns them from labelled cases, and `skills add` takes a runbook.")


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
        standing = "unproved, on probation" if each["probation"] else standing
        say(f"\n{each['cause']}: {counts(each['agree'], each['disagree'])}, {standing}")
        for line in [f"In case {each['case']}:", *each["evidence"]] if each["case"] else ():
            say(f"  {line}")


@skills.command()
def diff(
    name: Name,
    old: Annotated[str | None, typer.Argument(help="A digest. Default: the parent of NEW.")] = None,
    new: Annotated[str | None, typer.Argument(help="A digest. Default: your edit, or else the latest version.")] = None,
) -> None:
    """Show which rules were added, changed or removed between two versions, and how the text differs."""
    from skill_store.catalog.diff import rule_diff, version_diff

    catalog = Workspace().catalog
    say("\n".join([*rule_diff(catalog, name, old, new), *version_diff(catalog, name, old, new)]) or "No difference.")


@skills.command("branch")
def branch_(reference: Reference, branch: BranchName, as_json: Json = False) -> None:
    """List the cases behind one branch, disagreeing ones first, with their evidence and what is normal."""
    from dataclasses import asdict

    from replay.audit.branches import branch_cases
    from skill_store.catalog.rules import in_words

    workspace = Workspace()
    skill = workspace.catalog.stored(version := workspace.catalog.find(reference))
    own = skill.story.by_key[branch_named(branch, skill.story.by_key)]
    behind = branch_cases(workspace, skill, version, own)
    if as_json:
        say_json(asdict(behind))
        return
    say(f"{own.key}: {in_words(own)}")
    for normal in behind.normal:
        say(f"Normal, in {normal.case}: {normal.line}")
    for each in behind.cases:
        say(f"\n{each.case}: {'agrees' if each.agrees else f'disagrees: the expert said {cell(each.expert)}'}")
        say("\n".join(f"  {line}" for line in each.evidence))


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
def reject(reference: Reference, undo: Undo = False, reason: Reason = "") -> None:
    """Turn a draft down. The night will not propose its new rules again."""
    catalog, (name, _, digest) = Workspace().catalog, reference.partition("@")
    version = (catalog.reconsider if undo else catalog.reject)(name, digest or None, current_user(), reason)
    say(f"{'Took back the rejection of' if undo else 'Rejected'} {name}@{version.digest}.")


@skills.command()
def stop(name: Name, branch: BranchName, undo: Undo = False, reason: Reason = "") -> None:
    """Stop one branch from answering. The others go on, and no night brings it back."""
    catalog = Workspace().catalog
    known = [key for key, each in catalog.stops().items() if each.skill == name] if undo else None
    key = branch_named(branch, catalog.stored(catalog.version(name)).story.by_key if known is None else known)
    catalog.stop(name, key, not undo, current_user(), reason)
    say(f"{'Resumed' if undo else 'Stopped'} {key}.")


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
    catalog = Workspace().catalog
    before = catalog.entry(name).active
    target = catalog.rollback(name, to, current_user(), reason)
    say(f"{name}@{target} is active." if target else f"{name} had no earlier version, so none is active.")
    if before:
        say(f"To take this back:  skillway skills rollback {name} --to {before}")


@skills.command()
def add(
    path: Annotated[Path, typer.Argument(help="A skill's folder, a runbook in Markdown, or a folder of either.")],
    on_probation: Annotated[
        bool, typer.Option("--probation", help="Let it answer at once, saying that it is unproved.")
    ] = False,
    confirm_reads: ConfirmReads = False,
    name: Annotated[str | None, typer.Option(help="For one runbook's skill. Default: from its file.")] = None,
    tool: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Which tool runs a runbook's commands, if several could.")
    ] = None,
    subject: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="A further word that is a placeholder in its commands.")
    ] = None,
    model: Annotated[bool, typer.Option(help="Have the model, if one is set, add a runbook's checks.")] = True,
) -> None:
    """Take skills and runbooks as drafts. The next night gates them."""
    from skill_store.catalog.export import add_draft, skill_files
    from skillway.adopt import Adopter

    workspace, files = Workspace(create=True), skill_files(path)
    if name and len(files) > 1:
        raise typer.BadParameter("--name is for one runbook")
    adopter, added, failed = Adopter(workspace, say, warn), [], False
    for file in files:
        try:
            skill, is_runbook = adopter.read(file, name, tool or (), subject or (), model, confirm_reads)
            is_new = add_draft(workspace.catalog, skill, file, current_user())
            if on_probation:
                adopter.put_on_probation(skill, confirm_reads, "")
            elif is_runbook:
                adopter.next_step(skill, confirm_reads)
            elif is_new:
                added.append(skill.name)
            else:
                say(f"Nothing new was added: {skill.name} is there already.")
        except SkillwayError as error:
            failed = True
            warn(f"skipped: {error}")
    if added:
        say(f"Added as drafts: {', '.join(added)}. `skillway evolve` gates them.")
    raise typer.Exit(failed)


@skills.command()
def probation(name: Name, confirm_reads: ConfirmReads = False, reason: Reason = "") -> None:
    """Let a draft that only reads answer with no gate. It says that it is unproved, until verdicts decide."""
    from skillway.adopt import Adopter

    adopter = Adopter(Workspace(), say, warn)
    adopter.put_on_probation(adopter.draft(name), confirm_reads, reason)


@skills.command()
def guide(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Such as .agents/skills or .claude/skills.")],
) -> None:
    """Write the Agent Skill that teaches a coding agent to write Stories."""
    from skill_store.text.files import read_text, write_text
    from skillway.resources import GUIDE

    write_text(path := folder / GUIDE.parent.name / GUIDE.name, read_text(GUIDE))
    say(f"Wrote {path}. Give your agent the tools of `skillway mcp --authoring` too.")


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
