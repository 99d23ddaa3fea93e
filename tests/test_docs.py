import json
import re
import shlex
import subprocess
import sys

import pytest

from bench.team import copy_runbook_and_tools
from skill_store import Skillway
from skill_store.cases.model import Case
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import Unknown, evaluate
from tests.reference import PAGE, reference
from tests.support import END, call, recording, skill

DOCS = PAGE.parent


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: uv run python -m tests.reference"


def test_the_python_example_records_a_solved_case(tmp_path):
    code = block("integrations.md", "python") + "print(run.case)"
    case = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()
    assert Skillway(tmp_path / "workspace").case(case).truth == {"cause": "held_at_customs"}


def test_the_example_case_uses_known_fields():
    case = Case.model_validate(json.loads(block("cases.md", "json")))
    assert case.truth["cause"] == "held_at_customs" and not case.model_extra


def test_links_lead_to_files():
    pages = [DOCS.parent / "README.md", *DOCS.glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


STORIES = (DOCS / "stories.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("x", "text", "gives"), re.findall(r'(?m)^\| `(["\[{].*?)` \| `(.*?)` \| (.*?) \|$', STORIES))
def test_an_example_of_an_expression(x, text, gives):
    scope = {"x": json.loads(x), "time": END}
    if gives == "unknown":
        with pytest.raises(Unknown):
            evaluate(text, scope)
    else:
        assert evaluate(text, scope) == json.loads(gives.strip("`"))


def test_the_example_stories():
    signs, rows, fixes = (Dispatcher([skill(story)]) for story in re.findall(r"(?s)```yaml\n(.*?)```", STORIES))
    case = recording(
        call("shell", "2026-02-28 23:59:00 too many connections\nno space left", command="tail logs/cart.log"),
        call("pool_status", {"open": 5, "limit": 5}, service="cart"),
        call("disk_status", {"name": "data", "free": "20Mi"}),
        call("list_jobs", "NAME    STATE\nbackup  ok\nclean   failed\nreport  failed"),
        call("describe_job", "exit_code: 137", name="report"),
        inputs={"service": "cart"},
    )
    said = case.replay(signs)
    assert (said.conclusion["cause"], said.also) == ("connection_leak", [{"cause": "disk_full", "object": "data"}])
    assert case.replay(rows).conclusion == {"cause": "out_of_memory", "object": "report"}
    phone = recording(
        call("network_status", {"sim": "active", "airplane_mode": False}),
        call("get_account", {"line_ids": ["L1"]}, phone="555"),
        call("get_line", {"id": "L1", "phone": "555", "roaming": False}, id="L1"),
        question="No signal abroad",
        inputs={"phone": "555"},
    )
    assert list(map(str, phone.replay(fixes).kept[0].finding.writes)) == ['enable_roaming(line="L1")', "reboot()"]


def test_the_tutorials_runbook_answers_as_it_shows(cli, tmp_path):
    copy_runbook_and_tools(tmp_path)
    first_step = (DOCS / "tutorial.md").read_text(encoding="utf-8").split("\n## ")[1]
    examples = re.findall(r"(?m)^\$ skillway (.*)\n((?:[^$`].*\n)*)", first_step)
    assert len(examples) == 3
    for command, shown in examples:
        assert set(shown.splitlines()) <= set(cli(*shlex.split(command), cwd=tmp_path).stdout.splitlines())
