"""One synthetic call, written here as each framework saves it. It must be stored as the tool takes and gives it."""

import json

import pytest

from skill_store.importers.formats import Reader
from skill_store.importers.importing import store_cases
from skill_store.importers.otlp import spans_in
from skill_store.importers.receiver import receive_spans
from skill_store.importers.records import Problem
from skillway.render.imports import import_lines
from tests.support import write_lines

ASKED, ARGS, OUTPUT, ANSWER = "Why is db-2 slow?", {"host": "db-2"}, {"load": 31}, "It is overloaded."
ARGS_TEXT, OUTPUT_TEXT, WHEN = json.dumps(ARGS), json.dumps(OUTPUT), "2026-02-01T08:00:00Z"
CALL = {"id": "k", "type": "function", "function": {"name": "load", "arguments": ARGS_TEXT}}
USER = {"role": "user", "content": ASKED}
TOOL_USE = {"type": "tool_use", "id": "k", "name": "load", "input": ARGS}
LANGCHAIN = [
    {"type": "human", "content": ASKED},
    {"type": "ai", "content": [TOOL_USE], "tool_calls": [{"name": "load", "args": ARGS, "id": "k"}]},
    {"type": "tool", "content": OUTPUT_TEXT, "tool_call_id": "k", "name": "load"},
]
GEMINI = [
    {"role": "user", "parts": [{"text": ASKED}]},
    {"role": "model", "parts": [{"function_call": {"name": "load", "args": ARGS}}]},
    {"role": "user", "parts": [{"function_response": {"name": "load", "response": OUTPUT}}]},
]
BEDROCK = [
    {"role": "user", "content": [{"text": ASKED}]},
    {"role": "assistant", "content": [{"toolUse": {"toolUseId": "k", "name": "load", "input": ARGS}}]},
    {"role": "user", "content": [{"toolResult": {"toolUseId": "k", "content": [{"json": OUTPUT}]}}]},
]
MCP_RESULT = {"content": [{"type": "text", "text": "The load is 31"}], "structuredContent": OUTPUT}


def dumped(message):
    name = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}[message["type"]]
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": message}


def span(number, attributes, parent=0, name="s", lasts=1):
    start = 1_770_000_000 + number
    return {
        "trace_id": "t",
        "span_id": f"s{number}",
        "parent_id": f"s{parent}" if number else None,
        "name": name,
        "start_time": start * 10**9,
        "end_time": (start + lasts) * 10**9,
        "attributes": attributes,
    }


ROOT = span(0, {"openinference.span.kind": "AGENT", "input.value": ASKED}, lasts=20)
MODEL = span(1, {"gen_ai.output.messages": json.dumps([{"role": "assistant", "tool_calls": [CALL]}])})
MCP_SERVER = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "load", "mcp.method.name": "tools/call"}


def tool(given, returned=OUTPUT, number=2, lasts=1, **more):
    attributes = {"openinference.span.kind": "TOOL", "tool.name": "load", "output.value": json.dumps(returned)}
    given = given if isinstance(given, str) else json.dumps(given)
    return span(number, attributes | {"input.value": given} | more, lasts=lasts)


def observation(number, kind, name, given, returned, **more):
    fields = {"id": f"o{number}", "trace_id": "t", "type": kind, "name": name}
    times = {"start_time": f"2026-02-01 08:00:0{number}.000000"}
    return fields | times | {"input": json.dumps(given), "output": json.dumps(returned)} | more


def claude(kind, content, **more):
    return {"type": kind, "sessionId": "s", "timestamp": WHEN, "message": {"role": kind, "content": content}} | more


def codex(kind, **payload):
    return {"timestamp": WHEN, "type": kind, "payload": payload}


def responses(number, sent, output):
    follows = {"previous_response_id": f"resp_{number - 1}"} if number else {}
    return {"request": {"model": "m", "input": sent} | follows, "response": {"id": f"resp_{number}", "output": output}}


def trajectory(*steps, **more):
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "steps": list(steps)} | more


def atif_call(name, args, **result):
    calls = [{"tool_call_id": "k", "function_name": name, "arguments": args}]
    return {"source": "agent", "tool_calls": calls, "observation": {"results": [{"source_call_id": "k"} | result]}}


RESPONSES_CALL = {"type": "function_call", "call_id": "k", "name": "load", "arguments": ARGS_TEXT}
RESPONSES_OUTPUT = {"type": "function_call_output", "call_id": "k", "output": OUTPUT_TEXT}
CHAIN = [
    responses(0, ASKED, [RESPONSES_CALL]),
    responses(1, [RESPONSES_OUTPUT], [{"role": "assistant", "content": ANSWER}]),
]
TRACE_ROW = {"id": "t", "project_id": "p", "timestamp": "2026-02-01 08:00:00.000000", "tags": [], "input": ASKED}
BLOB = [observation(1, "TOOL", "load", ARGS, OUTPUT), TRACE_ROW]
KOOG_CALL = json.dumps([CALL])
FILES = {
    "LangChain's bare argument": [ROOT, MODEL, tool("db-2", {"type": "tool", "data": LANGCHAIN[2]})],
    "a bare argument and a schema": [ROOT, tool("db-2", **{"tool.parameters": '{"properties": {"host": {}}}'})],
    "a Python repr": [ROOT, tool(repr(ARGS), dumped(LANGCHAIN[2]))],
    "smolagents by name": [ROOT, tool({"args": [], "sanitize_inputs_outputs": True, "kwargs": ARGS})],
    "smolagents by place": [ROOT, tool({"args": ["db-2"], "kwargs": {}}, **{"tool.parameters": '{"host": {}}'})],
    "MCP's two ends": [ROOT, tool(ARGS, MCP_RESULT, lasts=5), span(3, MCP_SERVER, parent=2)],
    "MCP across a transport": [
        ROOT,
        tool(ARGS, MCP_RESULT, lasts=5),
        span(3, {"mcp.method.name": "tools/call"}, parent=2, lasts=3),
        span(4, MCP_SERVER, parent=3),
    ],
    "a graph's state alone": [span(0, {"output.value": json.dumps({"messages": LANGCHAIN})})],
    "ADK's model spans": [
        span(1, {"gcp.vertex.agent.llm_response": json.dumps({"content": GEMINI[1]})}),
        span(2, {"gcp.vertex.agent.llm_request": json.dumps({"contents": GEMINI})}),
    ],
    "an ADK session": [{"id": "s", "events": [{"author": "a", "content": each} for each in GEMINI]}],
    "Vercel's AI SDK": [
        [
            USER,
            {
                "role": "assistant",
                "content": [{"type": "tool-call", "toolCallId": "k", "toolName": "load", "input": ARGS}],
            },
            {
                "role": "tool",
                "content": [{"type": "tool-result", "toolCallId": "k", "output": {"type": "json", "value": OUTPUT}}],
            },
        ]
    ],
    "Traceloop's MCP client": [
        ROOT,
        span(
            1,
            {
                "traceloop.span.kind": "tool",
                "traceloop.entity.input": json.dumps({"tool_name": "load", "arguments": ARGS}),
                "traceloop.entity.output": json.dumps({"result": OUTPUT_TEXT}),
            },
            name="load.tool",
        ),
    ],
    "Bedrock": [{"modelId": "m", "messages": BEDROCK}],
    "Bedrock's invocation log": [{"timestamp": WHEN, "input": {"inputBodyJson": {"messages": BEDROCK}}}],
    "LangGraph's messages": [{"messages": LANGCHAIN}],
    "messages_to_dict": [[{"type": each["type"], "data": each} for each in LANGCHAIN]],
    "LangChain's dumps": [list(map(dumped, LANGCHAIN))],
    "a Responses chain": CHAIN,
    "a Responses chain, newest first": CHAIN[::-1],
    "Langfuse of LangGraph": [
        observation(1, "GENERATION", "m", [USER], {"role": "assistant", "additional_kwargs": {"tool_calls": [CALL]}}),
        observation(2, "SPAN", "load", "db-2", LANGCHAIN[2]),
    ],
    "Langfuse of Agno": [
        TRACE_ROW,
        observation(1, "SPAN", "load", ARGS, OUTPUT, metadata={"attributes": {"openinference.span.kind": "TOOL"}}),
    ],
    "Langfuse of a whole completion": [
        observation(
            1,
            "GENERATION",
            "m",
            {"messages": ["role='user' content='…'"]},
            {"choices": [{"message": {"role": "assistant", "tool_calls": [CALL]}}]},
            metadata={"attributes": {f"llm.input_messages.0.message.{name}": held for name, held in USER.items()}},
        ),
        observation(2, "SPAN", "load", ARGS, OUTPUT),
    ],
    "Langfuse of Koog": [
        observation(1, "GENERATION", "m", [USER], [{"role": "assistant", "content": KOOG_CALL}]),
        observation(
            2, "GENERATION", "m", [USER, *({"role": "tool", "content": text} for text in (KOOG_CALL, OUTPUT_TEXT))], []
        ),
    ],
    "Langfuse's blob export": BLOB,
    "Claude Code": [
        {"type": "file-history-snapshot", "snapshot": {}},
        claude("user", "Caveat: local commands follow", isMeta=True),
        claude("user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        claude("user", ASKED),
        claude("assistant", [TOOL_USE], uuid="a"),
        claude("assistant", [TOOL_USE], uuid="a"),
        {"type": "a-kind-of-line-from-next-year"},
        claude("user", [{"type": "tool_result", "tool_use_id": "k", "content": OUTPUT_TEXT}]),
    ],
    "Codex": [
        codex("session_meta", id="s"),
        codex(
            "response_item",
            role="user",
            content="# AGENTS.md instructions for /x\n<INSTRUCTIONS>\nBe brief\n</INSTRUCTIONS>",
        ),
        codex("response_item", **USER),
        codex("event_msg", type="user_message", message=ASKED),
        codex("response_item", **RESPONSES_CALL),
        codex("response_item", **RESPONSES_OUTPUT),
    ],
    "OpenClaw": [
        {"type": "session", "id": "s"},
        *(
            {"type": "message", "message": message}
            for message in (
                {
                    "role": "user",
                    "content": f"Sender (untrusted):\n```json\n{{}}\n```\n\n[Sun 2026-02-01 08:00 UTC] {ASKED}",
                },
                {"role": "assistant", "content": [{"type": "toolCall", "id": "k", "name": "load", "arguments": ARGS}]},
                {"role": "toolResult", "toolCallId": "k", "content": [{"type": "text", "text": OUTPUT_TEXT}]},
            )
        ),
    ],
    "LangSmith's patches": [
        {"operation": "post", "id": "a", "trace_id": "a", "run_type": "chain", "inputs": {"question": ASKED}},
        {"operation": "post", "id": "b", "trace_id": "a", "run_type": "tool", "name": "load", "inputs": ARGS},
        {"operation": "patch", "id": "b", "inputs": None, "outputs": {"output": OUTPUT}},
    ],
    "LangSmith's tree": [
        {
            "id": "a",
            "run_type": "llm",
            "inputs": {"messages": [[dumped(LANGCHAIN[0])]]},
            "outputs": {"generations": [[{"type": "ChatGeneration", "message": dumped(LANGCHAIN[1])}]]},
            "child_runs": [
                {"id": "b", "run_type": "tool", "name": "load", "inputs": {"input": "db-2"}, "outputs": OUTPUT}
            ],
        }
    ],
    "Jaeger": [
        {
            "errors": None,
            "data": [
                {
                    "traceID": "f1",
                    "spans": [
                        {
                            "traceID": "f1",
                            "spanID": each["span_id"],
                            "startTime": each["start_time"] // 1000,
                            "tags": [{"key": key, "value": value} for key, value in each["attributes"].items()],
                        }
                        for each in (ROOT, tool(ARGS))
                    ],
                }
            ],
        }
    ],
    "any-agent": [
        {
            "final_output": ANSWER,
            "spans": [
                span(
                    1,
                    {
                        "gen_ai.input.messages": json.dumps([USER]),
                        "gen_ai.output": json.dumps([{"tool.name": "load", "tool.args": ARGS_TEXT}]),
                    },
                ),
                span(2, {"gen_ai.tool.name": "load", "gen_ai.tool.args": ARGS_TEXT, "gen_ai.output": OUTPUT_TEXT}),
            ],
        }
    ],
}


def read(folder, records):
    write_lines(folder / "file.jsonl", records)
    items = list((reader := Reader()).read([folder]))
    assert not [item for item in items if isinstance(item, Problem)]
    return [case for _, case in items], reader


def calls(case):
    return [(step.tool, step.args, step.output) for step in case.calls()]


@pytest.mark.parametrize("name", FILES)
def test_the_call_is_read_as_the_tool_takes_and_gives_it(tmp_path, name):
    (case,), reader = read(tmp_path, FILES[name])
    assert (case.question, case.turns(), calls(case), reader.unread) == (ASKED, (), [("load", ARGS, OUTPUT)], {})


def test_log_events_join_their_span_in_the_order_written(tmp_path):
    def event(time, name, **body):
        fields = [{"key": key, "value": {"stringValue": value}} for key, value in body.items()]
        ids = {"traceId": "t", "spanId": "s1", "timeUnixNano": str(1_770_000_000 * 10**9 + time)}
        return ids | {"eventName": name, "body": {"kvlistValue": {"values": fields}}}

    events = [
        event(2, "gen_ai.user.message", content="And db-3?"),
        event(1, "gen_ai.user.message", content=ASKED),
        event(3, "gen_ai.tool.message", id="k", content=OUTPUT_TEXT),
        event(4, "app.started", content="Not about an agent"),
    ]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": events}]}]}
    (case,), _ = read(tmp_path, [logs, MODEL, logs])
    assert (case.question, case.turns(), calls(case)) == (ASKED, ("And db-3?",), [("load", ARGS, OUTPUT)])


def test_two_calls_of_one_tool_that_overlap_stay_two(tmp_path):
    (case,), _ = read(tmp_path, [ROOT, tool(ARGS, lasts=5), tool(ARGS, number=3), span(4, MCP_SERVER, parent=9)])
    assert calls(case) == [("load", ARGS, OUTPUT)] * 2


def test_another_programs_log_with_a_session_id_is_refused(tmp_path):
    write_lines(tmp_path / "clicks.jsonl", [{"type": "click", "sessionId": "s"}])
    assert [type(item) for item in Reader().read([tmp_path])] == [Problem]


def test_a_failure_inside_a_wrapper_is_an_error(tmp_path):
    (case,), _ = read(tmp_path, [ROOT, tool(ARGS, LANGCHAIN[2] | {"status": "error", "content": "no such host"})])
    assert [step.error for step in case.calls()] == ["no such host"]


@pytest.mark.parametrize("reference", [{"trajectory_id": "inner"}, {"trajectory_path": "a-helper.json"}])
def test_a_subagents_calls_follow_the_call_that_started_it(tmp_path, reference):
    inner = trajectory(
        {"source": "user", "message": "Look"}, atif_call("load", ARGS, content=OUTPUT_TEXT), trajectory_id="inner"
    )
    handing = atif_call("delegate", {}, content="done", subagent_trajectory_ref=[reference])
    outer = trajectory({"source": "user", "message": ASKED}, handing, {"source": "agent", "message": ANSWER})
    if "trajectory_id" in reference:
        outer["subagent_trajectories"] = [inner]
    else:
        assert "sub-agent" in next(iter(read(tmp_path, [outer])[1].unread))
        (tmp_path / "a-helper.json").write_text(json.dumps(inner, indent=1))
    (case,), reader = read(tmp_path, [outer])
    assert calls(case) == [("delegate", {}, "done"), ("load", ARGS, OUTPUT)]
    assert (case.turns(), case.runs[0].answer, reader.unread) == ((), ANSWER, {})


def test_a_score_in_another_file_of_the_blob_export_judges_its_trace(tmp_path):
    score = {"id": "x", "name": "correct", "source": "API", "data_type": "BOOLEAN", "value": 1, "timestamp": WHEN}
    (case,), reader = read(tmp_path, [score | {"trace_id": "t"}, score | {"trace_id": "elsewhere"}, *BLOB])
    assert ([verdict.value for verdict in case.verdicts] or [case.runs[0].verdict], reader.stray_scores) == (
        ["correct"],
        1,
    )


@pytest.mark.parametrize(
    ("records", "said"),
    [
        ([[USER, {"role": "assistant", "content": [{"type": "robot_call"}]}]], "a part of type `robot_call`"),
        ([[USER, {"role": "assistant", "toolInvocations": [{"x": 1}]}]], "a field `toolInvocations`"),
        (CHAIN[1:], "a result whose call was not found"),
        ([ROOT, tool("db-2")], "arguments of load with no names"),
        ([ROOT, span(1, {"gen_ai.operation.name": "execute_tool"}, name="")], "a tool span with no name"),
    ],
)
def test_an_import_says_what_it_could_not_read(workspace, tmp_path, records, said):
    write_lines(file := tmp_path / "file.jsonl", records)
    done = store_cases(workspace, (reader := Reader()).read([file]))
    assert (done.cases, done.problems) == (1, [])
    assert any(said in line and "file.jsonl:1" in line for line in import_lines(done, reader, []))
    assert "unread" not in workspace.store.case(read(tmp_path, records)[0][0].id).data()


def test_a_bad_span_is_left_out_and_spoils_neither_its_batch_nor_a_later_one(workspace):
    bad = [
        span(5, {"gen_ai.operation.name": "execute_tool"}, name=""),
        span(6, {"gen_ai.output.messages": json.dumps([{"role": "assistant", "tool_calls": [{"id": "no name"}]}])}),
        span(7, {}) | {"start_time": "soon"},
    ]
    refused = []
    for batch in ([ROOT, *bad], [tool(ARGS)]):
        export = {"resourceSpans": [{"scopeSpans": [{"spans": batch}]}]}
        receive_spans(workspace, spans_in(export, refused.append), refused.append)
    workspace.store.drain()
    case = workspace.store.case("t")
    assert (len(refused), case.question, calls(case)) == (3, ASKED, [("load", ARGS, OUTPUT)])
