"""The main job from end to end, on a synthetic on-call history."""

import shlex
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from evolve.job import evolve
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.api import Skillway
from skill_store.errors import SkillwayError
from skill_store.importers.importing import store_cases
from skill_store.live.result import Result
from skill_store.text.files import read_text, write_text
from skill_store.text.times import now
from skill_store.tools.actions import register
from skill_store.tools.calls import Call
from skill_store.workspace import Workspace
from skillway.cli.common import cell
from skillway.render.reports import night_lines
from skillway.render.results import result_lines
from skillway.sandbox import live, on_call
from skillway.sandbox.services import Service
from skillway.setup import settings_template, with_defaults

PAST_CASE = "INC-104"
TOOLS = "demo_tools.py"


def _new_cases() -> list[tuple[str, str, Service]]:
    """What each shows, its question, and the service as it is when asked about."""
    time = now()
    return [
        (
            "A sign in the log, the check that confirms it, and the fix",
            "nobody can pay, checkout just spins",
            Service("checkout", time, 1, fault="connection_leak", logging="connection_leak"),
        ),
        (
            "The sign of an expired certificate, but the check says otherwise",
            "mailer is acting up again",
            Service("mailer", time, 2, fault="cipher_mismatch", logging="certificate_expired"),
        ),
        (
            "A false alarm: the errors in its log are hours old, and it works now",
            "I see errors in the billing log, is it down?",
            Service("billing", time, 3, earlier="disk_full"),
        ),
    ]


def _pruning(workspace: Workspace) -> Iterator[str]:
    case, actions = workspace.store.case(PAST_CASE), workspace.actions
    kept = Recording(case, actions).replay(dispatcher(workspace.catalog, workspace.settings))
    reads = [call for attempt in kept.attempts.values() for _, call in attempt.trail if isinstance(call, Call)]
    yield f'"{case.question}" was solved like this:\n'
    fixed = False
    for step in case.calls():
        call = Call(str(step.tool), step.args)
        if actions.writes(call.tool, call.args):
            role, fixed = "fix", True
        else:
            role = "retry" if step.error else "probe" if fixed else "keep" if call in reads else "detour"
        yield f"   {role:6}  {call}"


def _repair(asked: Result, done: Result) -> Iterator[str]:
    for step in done.steps[len(asked.steps) :]:
        yield f"{Call(step['tool'], step['args'])} -> {cell(step.get('output', step.get('error')), 60)}"
    yield str(done.answer)


def _indented(lines: Iterable[str]) -> str:
    return "\n".join(f"   {line}".rstrip() for line in lines)


def run_demo(home: Path | None, say: Callable[[str], None]) -> None:
    if home and home.exists() and any(home.iterdir()):
        raise SkillwayError(f"{home} is not empty. Give --keep a new folder.")
    home = home or Path(tempfile.mkdtemp(prefix="skillway-demo-"))
    workspace = with_defaults(Workspace(home, "default", create=True))
    write_text(home / TOOLS, read_text(Path(live.__file__)))
    write_text(workspace.settings_file, settings_template().replace("# python: []", f"python: [{TOOLS}]"))
    register(workspace.actions_file, Service("any", now(), 0).actions())
    store_cases(workspace, ((case.id, case) for case in on_call.history(now())))
    say("Skillway demo. The team, its services and its history are all synthetic, and no model is used.")
    say(f"\n1. The history: {on_call.CASES} incidents over four weeks, in people's own words and commands.")
    say("\n2. One night: prune, generalize, induce, draft, gate, merge.\n")
    report = evolve(workspace)
    say(_indented(night_lines(report)))

    say("\n3. " + "\n".join(_pruning(workspace)))
    for name in report.merged:
        say(f"\n   The Story of {name}, from its SKILL.md:\n")
        story = (workspace.catalog.folder / name / "SKILL.md").read_text(encoding="utf-8").split("```")[1]
        say(_indented(story.splitlines()[1:]))

    for number, (shows, question, service) in enumerate(_new_cases(), 4):
        say(f'\n{number}. {shows}.\n   "{question}"\n')
        skillway = Skillway(home, "default", service.tools)
        say(_indented(result_lines(result := skillway.highway(question))))
        if result.approval:
            say("\n   The demo approves that. Skillway sees that the finding still holds, fixes it, and looks again:\n")
            say(_indented(_repair(result, skillway.decide(result.approval, True, by="the demo"))))
        skillway.close()

    there = f"skillway --home {shlex.quote(str(home))}"
    say("\nLook around:")
    say(f"   {there} skills show {report.merged[0]}")
    say(f"   {there} replay {PAST_CASE}")
    say(f"   {there} explain disk_full")
    say(f'   {there} ask "billing is throwing 500s"    # or chat')
    say(f"   {there} approvals approve ID    # the one that ask names")
    say(f"   {there} fixes list")
    say("\nDo the same with your own cases, one JSON object a line (`cases export` shows the form):")
    say("   skillway import --tools tools.json cases.jsonl")
    say("   skillway backtest    # what you would have gained")
    say("   skillway evolve")
    say('   skillway ask "your question" --mcp mcp.json')
    say(f"\nOr review this skill and its cases in your browser:\n   {there} serve")
