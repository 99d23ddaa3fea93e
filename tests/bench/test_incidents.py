"""On the public Kubernetes incidents. The labels are the Cloud-OpsBench authors'."""

import json
import lzma
import re
import tarfile
from collections import Counter

from skills_ref import validate

from agent.agent import Agent
from agent.toolbox import Connection
from bench import cloud_opsbench
from skill_store.workspace import Workspace
from tests.support import AS_OF, ROOT, SHARED, needs_shared, write_lines
from tests.warm import python

K8S = SHARED / "k8s"
pytestmark = needs_shared


def incidents():
    with lzma.open(K8S / "cases.jsonl.xz", "rt") as lines:
        return [json.loads(line) for line in lines]


def test_one_night_diagnoses_held_out_incidents_the_same_in_replay_and_live(cli, tmp_path):
    cases = incidents()
    held_out = [case | {"runs": []} for case in cases[1::4]]
    cli(
        "import",
        "--tools",
        K8S / "tools.json",
        write_lines(tmp_path / "history.jsonl", (c for n, c in enumerate(cases) if n % 4 != 1)),
    )
    merged = cli("evolve", "--as-of", AS_OF, "--json").json["merged"]
    rows = cli("replay", "--cases", write_lines(tmp_path / "new.jsonl", held_out), "--json").lines
    tally = Counter(row["outcome"] for row in rows)
    assert tally["agree"] >= 0.77 * len(rows)
    assert tally["disagree"] <= 0.04 * len(rows)
    cli("skills", "export", tmp_path / "skills")
    for name in merged:
        text = (tmp_path / "skills" / name / "SKILL.md").read_text()
        assert (validate(tmp_path / "skills" / name), text.count("\n") < 200) == ([], True)
        # A call may name the one thing of its kind, as a constant. No condition or conclusion may name a past culprit.
        logic = "\n".join(line for line in text.splitlines() if "{read: " not in line)
        for read in re.findall(r"- (\w+_\w+): \{read: ", text):  # a read is named after its call: frontend_dependencies
            logic = re.sub(rf"\b{read}\b", "", logic)
        culprits = {case["expert"]["object"][4:] for case in cases if case["expert"]["object"].startswith("app/")}
        assert [app for app in culprits if app in logic] == []

    served = {
        "tools": json.loads((K8S / "tools.json").read_text())["tools"],
        "cases": {case["id"]: case["recorded"] for case in held_out},
    }
    (tmp_path / "served.json").write_text(json.dumps(served))
    for form in ("structured", "text"):
        args = [str(ROOT / "tests/agent/tool_server.py"), str(tmp_path / "log"), str(tmp_path / "served.json"), form]
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"k8s": {"command": python(), "args": args}}}))
        with Agent(Workspace(), Connection(str(tmp_path / "mcp.json"))) as agent:
            live = [agent.ask(case["question"], case["inputs"], user=case["id"]).conclusion for case in held_out]
        assert live == [row["conclusion"] for row in rows]


def test_the_loader_reads_upstreams_layout(tmp_path):
    with tarfile.open(K8S / "upstream-sample.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    samples = {
        case["expert"]["cause"]: case
        for case in incidents()
        if case["id"] in ("k8s-52707b1e18", "k8s-07c695a8b3", "k8s-21d854844d")
    }
    loaded = cloud_opsbench.load(tmp_path)
    assert len(loaded) == 3
    for case in loaded:
        data, sample = case.data(), samples[case.expert["cause"]]
        assert all(data[name] == sample[name] for name in ("question", "inputs", "expert", "runs"))
        assert sorted(json.dumps(each, sort_keys=True) for each in data["recorded"]) == sorted(
            json.dumps(each, sort_keys=True) for each in sample["recorded"]
        )
