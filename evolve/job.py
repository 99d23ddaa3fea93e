"""The nightly job on a workspace. It is safe under cron: one copy runs, and with nothing new it changes nothing."""

import tempfile
from contextlib import nullcontext
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from agent.memory import daily_digest
from agent.model import Model
from evolve.fixes.upkeep import apart
from evolve.merge import AUTHOR, Merger
from evolve.night import Progress, night
from evolve.probation import count_wrong_answers
from evolve.reflect import Advisor
from evolve.report import NightReport
from evolve.verdicts.causes import apply
from replay.history import Selection, load, load_judged, select
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import digest
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.live.alerts import raise_alert
from skill_store.privacy.forget import forget, older_than
from skill_store.storage.alerts import Alerts
from skill_store.storage.audit import AuditLog
from skill_store.storage.nights import Nights
from skill_store.text.files import write_text
from skill_store.text.times import now, stamp
from skill_store.workspace import Workspace


def evolve(
    workspace: Workspace,
    as_of: datetime | None = None,
    dry_run: bool = False,
    progress: Progress = lambda _: None,
    workers: Workers = ALONE,
) -> NightReport:
    window = Window(as_of or now(), workspace.settings.gate.window_days)
    idle = NightReport(as_of=stamp(window.end), dry_run=dry_run)
    try:
        with FileLock(workspace.home / f"night-{workspace.tenant}.lock", timeout=0) if not dry_run else nullcontext():
            if not dry_run:
                apply(workspace)
                if days := workspace.settings.retention.days:
                    forget(workspace, older_than(workspace, days), "night")
                for line in count_wrong_answers(workspace, AUTHOR):
                    progress(line)
            selection = select(workspace, window)
            judged = load_judged(workspace, selection.judged, window)
            if selection.empty and not judged:
                report = idle.model_copy(update={"note": selection.empty})
                if not dry_run:
                    Nights(workspace).add("", report.model_dump_json())
                return report
            if dry_run:
                with tempfile.TemporaryDirectory() as folder:
                    return _night(workspace, selection, judged, window, progress, workers, Path(folder))
            last = Nights(workspace).latest(with_empty=True)
            if last and last[0].inputs == _inputs(workspace, selection):
                return idle.model_copy(update={"note": "Nothing is new since the last night."})
            report = _night(workspace, selection, judged, window, progress, workers)
            _write_drafts(workspace)
            _raise_alerts(workspace, report)
            Nights(workspace).add(_inputs(workspace, selection), report.model_dump_json())
            return report
    except Timeout:
        return idle.model_copy(update={"note": "Another night is running in this workspace, so this one has stopped."})


def _night(
    workspace: Workspace,
    selection: Selection,
    judged: list[Recording],
    window: Window,
    progress: Progress,
    workers: Workers,
    scratch: Path | None = None,
) -> NightReport:
    if ids := selection.window + selection.older:
        progress(f"Loading {len(selection.window)} cases of the window and {len(selection.older)} older ones")
    cases, judged = apart([*load(workspace, ids, window, workers), *judged], workspace.catalog)
    catalog = workspace.catalog.scratch(scratch) if scratch else workspace.catalog
    advisor = _advisor(workspace, window)
    merger = Merger(catalog, cases, window, workspace.settings, workspace.actions, advisor, workers, judged)
    report = night(merger, workspace.catalog.edits(), progress)
    report.dry_run = bool(scratch)
    return report


def _advisor(workspace: Workspace, window: Window) -> Advisor | None:
    if not workspace.settings.model.name:
        return None
    decisions = (
        each for each in workspace.catalog.history() if each["action"] in ("rejected", "rolled back") and each["reason"]
    )
    notes = [f"{each['subject']} was {each['action']}: {each['reason']}" for each in decisions]
    return Advisor(
        Model(workspace.settings.model),
        workspace.actions,
        workspace.redactor().redact(notes),
        daily_digest(workspace, window.end),
    )


def _inputs(workspace: Workspace, selection: Selection) -> str:
    """Covers all that a night's result depends on."""
    files = [path.read_bytes().hex() for path in (workspace.actions_file, *workspace.catalog.edits()) if path.exists()]
    changes = AuditLog(workspace).latest()
    return digest(
        [selection.state, workspace.settings.model_dump(exclude={"workers"}), files, changes, version("skillway")]
    )


def _raise_alerts(workspace: Workspace, report: NightReport) -> None:
    still_open = {alert["message"] for alert in Alerts(workspace).listed()}
    for check in report.checks:
        if check.alert and check.alert not in still_open:
            raise_alert(workspace, "high", None, check.alert)


def _write_drafts(workspace: Workspace) -> None:
    """Each skill's unmerged draft, for people to read or take over. A file that someone has edited is left alone."""
    catalog = workspace.catalog
    for entry in catalog.entries():
        path = workspace.own_folder / "drafts" / entry.name / "SKILL.md"
        if path.exists() and not catalog.stored_as(entry.name, path):
            continue
        if draft := catalog.draft(entry.name):
            write_text(path, catalog.skill(entry.name, draft.digest).text)
        else:
            path.unlink(missing_ok=True)


def last_nights(workspace: Workspace, count: int = 1) -> list[NightReport]:
    """Latest first."""
    return [NightReport.model_validate_json(night.report) for night in Nights(workspace).latest(count, with_empty=True)]
