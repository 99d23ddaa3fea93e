"""Commands for the workspace's upkeep: verify, backup, forget."""

from pathlib import Path
from typing import Annotated

import typer

from skill_store.workspace import Workspace, current_user
from skillway.cli.common import group, say, warn

app = group()


@app.command()
def verify() -> None:
    """Check the stores, the hash chains and the catalog. The exit status is 1 if anything is wrong."""
    from skill_store.storage.verify import verify

    workspace, problems = Workspace(), 0
    with workspace.workers() as workers:
        for problem in verify(workspace, workers):
            warn(f"error: {problem}")
            problems += 1
    say(f"Problems found: {problems:,}." if problems else "All is in order.")
    raise typer.Exit(bool(problems))


@app.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Copy the workspace while agents write. The copy is a workspace: to restore, use it or move it into place."""
    from skill_store.storage.backup import backup

    backup(Workspace(), folder)
    say(f"Copied the workspace to {folder}. It holds the workspace's key, so keep it as private.")


@app.command()
def forget(
    case_ids: Annotated[list[str] | None, typer.Argument(metavar="CASE...")] = None,
    days: Annotated[float | None, typer.Option("--older-than", min=1, max=36500, metavar="DAYS")] = None,
    tenant: Annotated[str | None, typer.Option("--all-of", metavar="TENANT", help="Its skills and tokens too.")] = None,
) -> None:
    """Remove cases for good, from the files on disk too."""
    from skill_store.privacy.forget import forget, forget_tenant, older_than

    if sum(map(bool, (case_ids, days, tenant))) != 1:
        raise typer.BadParameter("give cases, or --older-than, or --all-of")
    workspace = Workspace(tenant=tenant)
    for case_id in case_ids or ():
        workspace.store.case(case_id, recorded=False, shared=False)
    ids = older_than(workspace, days) if days else case_ids or []
    say(f"Forgot {forget_tenant(workspace) if tenant else forget(workspace, ids, current_user()):,} cases.")
