"""The main job from end to end, on the synthetic sandbox."""

import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

from evolve.job import evolve
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.api import Skillway
from skill_store.errors import SkillwayError
from skill_store.tools.calls import Call
from skill_store.workspace import Workspace
from skillway.render.reports import night_lines
from skillway.render.results import result_lines
from skillway.resources import DATA
from skillway.sandbox import history
from skillway.sandbox.tools import READS
from skillway.setup import add_sandbox, with_defaults

PAST_CASE, NEW_CASE = "FEED-1016", 192


def run_demo(home: Path | None, say: Callable[[str], None]) -> None:
    if home and home.exists() and any(home.iterdir()):
        raise SkillwayError(f"{home} is not empty. Give --keep a new folder.")
    home = home or Path(tempfile.mkdtemp(prefix="skillway-demo-"))
    add_sandbox(with_defaults(Workspace(home, "default", create=True)))
    workspace = Workspace(home, "default")
    say("Skillway demo. The shop, its users and its history are all synthetic, and no model is used.")
    say(f"\n1. The history: {history.CASES} solved complaints about a recommendation feed, over three weeks.")

    say("\n2. One night: prune, generalize, induce, draft, gate, merge.\n")
    report = evolve(workspace)
    say("\n".join(f"   {line}".rstrip() for line in night_lines(report)))

    case = workspace.store.case(PAST_CASE)
    kept = Recording(case, workspace.actions).replay(dispatcher(workspace.catalog, workspace.settings)).calls
    steps = list(case.calls())
    say(f'\n3. {len(steps)} steps become {len(kept)}. "{case.question}" was solved like this:\n')
    for step in steps:
        call = Call(str(step.tool), step.args)
        say(f"   {'retry ' if step.error else 'keep  ' if call in kept else 'detour'}  {call}")
    for name in report.merged:
        say(f"\n   The Story of {name}, from its SKILL.md:\n")
        story = (workspace.catalog.folder / name / "SKILL.md").read_text(encoding="utf-8").split("```")[1]
        say("\n".join(f"   {line}" for line in story.splitlines()[1:]))

    question = history.question(NEW_CASE)
    say(f'\n4. A new case, answered by Highway: "{question}"\n')
    skillway = Skillway(home, "default", READS)
    say("\n".join(f"   {line}" for line in result_lines(skillway.highway(question))))
    skillway.close()

    there = f"skillway --home {shlex.quote(str(home))}"
    say("\nLook around:")
    say(f"   {there} skills show {report.merged[0]}")
    say(f"   {there} replay {PAST_CASE}")
    say(f"   {there} gate {shlex.quote(str(DATA / 'sandbox' / 'repeated-item'))}    # a hand-written Story")
    say("\nDo the same with your own cases, one JSON object a line (`cases export` shows the form):")
    say("   skillway import --tools tools.json cases.jsonl")
    say("   skillway backtest    # what you would have gained")
    say("   skillway evolve")
    say('   skillway ask "your question" --mcp mcp.json')
