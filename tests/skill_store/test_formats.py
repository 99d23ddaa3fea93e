"""Each format, written here from its specification; then other people's files."""

import csv
import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bench.airline import measure
from skill_store.importers.formats import Reader, checked
from skill_store.importers.importing import store_cases
from skill_store.importers.records import Problem
from skill_store.workspace import Workspace
from skillway.resources import DATA
from tests.support import SHARED, needs_shared, write_lines

ASKED, ARGS, OUTPUT, ANSWER = "Where is order 7?", {"id": 7}, {"state": "lost"}, "It is lost."
ARGS_TEXT, OUTPUT_TEXT = json.dumps(ARGS), json.dumps(OUTPUT)
CALL = {"id": "c1", "type": "function", "function": {"name": "track", "arguments": ARGS_TEXT}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi there!"},
    {"role": "assistant", "content": "Hello."},
    {"role": "user", "content": [{"type": "text", "text": ASKED}]},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": OUTPUT_TEXT},
]
LAST = {"role": "assistant", "content": ANSWER}


def spans(*each):
    return [
        {
            "trace_id": "t",
            "span_id": str(n),
            "start_time": f"2026-02-01T00:00:0{n}Z",
            "end_time": f"2026-02-01T00:00:0{n + 1}Z",
            "name": "s",
            **span,
        }
        for n, span in enumerate(each)
    ]


def parts(role, *each):
    return {"role": role, "parts": list(each)}


def event(name, **attributes):
    return {"name": f"gen_ai.{name}", "attributes": attributes}


FORMATS = {
    "chat": [{"messages": [*CHAT, LAST]}],
    "a bare list": [[*CHAT, LAST]],
    "a message a line": [*CHAT, LAST],
    "requests and responses": [
        {"request": {"messages": CHAT[:4]}, "response": {"id": "chatcmpl-1", "choices": [{"message": CHAT[4]}]}},
        {"request": {"messages": CHAT}, "response": {"id": "chatcmpl-2", "choices": [{"message": LAST}]}},
    ],
    "legacy functions": [
        {
            "messages": [
                CHAT[3],
                {"role": "assistant", "function_call": CALL["function"]},
                {"role": "function", "name": "track", "content": OUTPUT_TEXT},
                LAST,
            ]
        }
    ],
    "responses": [
        {
            "input": ASKED,
            "output": [
                {"type": "function_call", "call_id": "c1", "name": "track", "arguments": ARGS_TEXT},
                {"type": "function_call_output", "call_id": "c1", "output": OUTPUT_TEXT},
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
            ],
        }
    ],
    "anthropic": [
        {
            "request": {
                "messages": [
                    CHAT[3],
                    {
                        "role": "assistant",
                        "content": [
                            {"type": "thinking", "thinking": "Look."},
                            {"type": "tool_use", "id": "c1", "name": "track", "input": ARGS},
                        ],
                    },
                    {
                        "role": "user",
                        "content": [
                            {
                                "type": "tool_result",
                                "tool_use_id": "c1",
                                "content": [{"type": "text", "text": OUTPUT_TEXT}],
                            }
                        ],
                    },
                ]
            },
            "response": {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
        }
    ],
    "sharegpt": [
        {
            "conversations": [
                {"from": "system", "value": "Use <tool_call>{}</tool_call>."},
                {"from": "human", "value": ASKED},
                {
                    "from": "gpt",
                    "value": "<think>Look.</think>"
                    f"<tool_call>{json.dumps({'name': 'track', 'arguments': ARGS})}</tool_call>",
                },
                {
                    "from": "tool",
                    "value": f"<tool_response>{json.dumps({'name': 'track', 'content': OUTPUT})}</tool_response>",
                },
                {"from": "gpt", "value": ANSWER},
            ]
        }
    ],
    "atif": [
        {
            "schema_version": "ATIF-v1.8",
            "session_id": "s",
            "steps": [
                {"source": "user", "message": ASKED},
                {
                    "source": "agent",
                    "tool_calls": [{"tool_call_id": "c1", "function_name": "track", "arguments": ARGS}],
                    "observation": {"results": [{"content": OUTPUT_TEXT}]},
                },
                {"source": "agent", "message": [{"type": "text", "text": ANSWER}]},
            ],
        }
    ],
    "genai, with the content only in messages": spans(
        {
            "attributes": {
                "gen_ai.output.messages": json.dumps(
                    [parts("assistant", {"type": "tool_call", "id": "c1", "name": "track", "arguments": ARGS})]
                )
            }
        },
        {
            "attributes": {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "track",
                "gen_ai.tool.call.id": "c1",
            }
        },
        {
            "attributes": {
                "gen_ai.input.messages": [
                    parts("user", {"type": "text", "content": ASKED}),
                    parts("tool", {"type": "tool_call_response", "id": "c1", "response": OUTPUT}),
                ],
                "gen_ai.output.messages": [parts("assistant", {"type": "text", "content": ANSWER})],
            }
        },
    ),
    "genai events": spans(
        {"events": [event("user.message", content=ASKED), event("choice", message=json.dumps({"tool_calls": [CALL]}))]},
        {
            "events": [
                event("tool.message", id="c1", content=OUTPUT_TEXT),
                event("choice", message=json.dumps({"content": ANSWER})),
            ]
        },
    ),
    "openinference": spans(
        {"attributes": {"openinference.span.kind": "AGENT", "input.value": ASKED}},
        {
            "attributes": {
                "openinference.span.kind": "TOOL",
                "tool.name": "track",
                "input.value": ARGS_TEXT,
                "output.value": OUTPUT_TEXT,
            }
        },
        {
            "attributes": {
                "llm.output_messages.0.message.role": "assistant",
                "llm.output_messages.0.message.content": ANSWER,
            }
        },
    ),
    "langfuse": [
        {
            "id": "t",
            "input": json.dumps({"question": ASKED}),
            "observations": [
                {
                    "id": "1",
                    "type": "TOOL",
                    "name": "track",
                    "input": ARGS,
                    "output": OUTPUT,
                    "startTime": "2026-02-01T00:00:01Z",
                },
                {"id": "2", "type": "GENERATION", "output": LAST, "startTime": "2026-02-01T00:00:02Z"},
            ],
        }
    ],
}


def read(path):
    return list(map(checked, Reader().read([path])))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("layout", ["lines", "document"])
def test_every_format_gives_the_same_case(tmp_path, name, layout):
    path = write_lines(tmp_path / "trace.json", FORMATS[name])
    if layout == "document":
        path.write_text("\ufeff\r\n" + json.dumps(FORMATS[name], indent=2).replace("\n", "\r\n"))
    ((_, case),) = read(path)
    assert (case.question, case.runs[0].answer) == (ASKED, ANSWER)
    assert [(step.tool, step.args, step.output) for step in case.runs[0].steps] == [("track", ARGS, OUTPUT)]


@pytest.mark.parametrize(("reward", "verdict"), [(1.0, "correct"), (0, "wrong"), (0.5, None)])
def test_a_reward_judges_the_run_and_is_no_experts_conclusion(tmp_path, reward, verdict):
    ((_, case),) = read(write_lines(tmp_path / "a.jsonl", [{"messages": CHAT, "reward": reward}]))
    assert (case.runs[0].verdict, case.expert) == (verdict, None)


def test_folders_and_compressed_standard_input_drafts_and_advice(cli, tmp_path):
    import subprocess
    import sys

    (folder := tmp_path / "logs" / "monday").mkdir(parents=True)
    (folder / "a.jsonl.gz").write_bytes(
        gzip.compress(
            json.dumps(
                {"messages": CHAT[:-1], "tools": [{"function": {"name": "track", "description": "Finds it."}}]}
            ).encode()
        )
    )
    (folder / "notes.txt").write_text("not a trace")
    said = cli("import", tmp_path / "logs").stdout
    assert all(
        part in said
        for part in ("0 can be replayed", "1 calls have no output", "keep the last request", "tools templates")
    )
    (action,) = Workspace().actions.by_tool.values()
    assert (action.tool, action.effect, action.guidance, action.required_inputs) == (
        "track",
        "unknown",
        "Finds it.",
        ["id"],
    )
    piped = subprocess.run(
        [sys.executable, "-m", "skillway", "import", "-", "--json"],
        input=gzip.compress(json.dumps(FORMATS["atif"][0]).encode()),
        capture_output=True,
    )
    assert json.loads(piped.stdout)["replayable"] == 1


def test_one_broken_record_of_a_document_is_named_with_its_line(tmp_path):
    (path := tmp_path / "a.json").write_text(
        "[\n"
        + ",\n".join(
            map(
                json.dumps,
                [FORMATS["chat"][0], {"messages": [{"role": "assistant", "tool_calls": [{}]}]}, FORMATS["atif"][0]],
            )
        )
        + "\n]"
    )
    items = read(path)
    assert [str(item) for item in items if isinstance(item, Problem)] == [f"{path}:3: a field 'name' is missing"]
    assert len(items) == 3


@st.composite
def damaged(draw):
    def change(value):
        if isinstance(value, dict | list) and value and draw(st.integers(0, 5)):
            key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
            value[key] = change(value[key])
            return value
        return draw(st.sampled_from([None, 1, -1e300, "", "x", [], [1], {}, {"a": []}, True]))

    return change(json.loads(json.dumps(draw(st.sampled_from(list(FORMATS.values()))))))


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(damaged())
def test_any_damage_gives_a_case_or_a_named_problem(tmp_path, records):
    for item in read(write_lines(tmp_path / "a.jsonl", records if isinstance(records, list) else [records])):
        assert item.place.startswith(str(tmp_path)) if isinstance(item, Problem) else item[1].id


def test_skills_are_added_from_a_folder_as_drafts(cli, shop):
    cli("skills", "add", DATA / "sandbox")
    assert cli("skills", "list", "--json").json[-1]["state"] == "not gated yet"
    assert "repeated-item" in cli("evolve", "--as-of", "2026-03-01", "--json").json["merged"]


@needs_shared
def test_other_peoples_files_import_with_their_counts_and_again_with_no_duplicates(tmp_path):
    with (SHARED / "traces" / "SOURCES.tsv").open() as listing:
        sources = list(csv.DictReader(listing, delimiter="\t"))
    workspace = Workspace(tmp_path / "all", create=True)
    for again in (False, True):
        for row in sources:
            done = store_cases(workspace, Reader().read([SHARED / "traces" / row["file"]]))
            assert (done.cases, done.calls, done.problems) == (int(row["traces"]), int(row["tool_calls"]), []), row[
                "file"
            ]
            assert done.new == (0 if again else done.cases)
    assert workspace.store.query("SELECT sum(calls) AS n FROM runs") == [
        {"n": sum(int(row["tool_calls"]) for row in sources)}
    ]


@needs_shared
def test_the_airline_runs_ids_are_traced_and_nothing_learned_writes():
    found = measure(SHARED / "traces" / "openai-chat" / "tau_airline.json.gz")
    assert found["traced"]["user_id"].startswith("100") and found["traced"]["reservation_id"].startswith("100")
    assert 'get_user_details(user_id="$user_id")' in found["templates"]
    assert all("$" in each for each in found["templates"] if each.startswith("get_"))
    assert all(each.startswith(("get_", "search_")) for each in found["templates"])
