import gzip
import json
import re
import time

import httpx
import pytest
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from evolve.job import evolve
from skillway.sandbox.history import question
from tests.billing import billing_history
from tests.support import AS_OF, END, STATES, bytes_under, configure, host_case, hosts, store, store_confirmed

PAGES = ["/", "/skills", "/cases", "/causes", "/inbox", "/audit", "/metrics", "/openapi.json"]


def bearer(token):
    return {"Authorization": f"Bearer {token.strip()}"}


def test_every_page_works_when_empty_and_needs_a_token(site):
    client = site()
    for path in (*PAGES, "/static/site.css", "/api/approvals"):
        assert client.get(path).status_code == 200
        assert client.get(path, headers=bearer("wrong")).status_code == 401
    assert httpx.get(client.address, trust_env=False).status_code == 200
    assert [client.get(path).status_code for path in ("/case?id=x", "/skills/x", "/passages/x")] == [404] * 3
    assert {"/api/cases", "/api/verdicts", "/api/questions", "/v1/traces"} <= client.get("/openapi.json").json()[
        "paths"
    ].keys()


def test_foreign_hosts_and_cross_site_posts_are_refused(cli, shop, site):
    client = site()
    assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 421
    form = {"action": "pin", "digest": shop.catalog.entry("diagnose-screenshot").active}
    with httpx.Client(base_url=client.base, trust_env=False) as browser:
        browser.get(client.address)
        for headers in ({}, {"Origin": "http://elsewhere.example"}, {"Origin": "null"}):
            assert browser.post("/skills/diagnose-screenshot", data=form, headers=headers).status_code == 403
        assert not shop.catalog.entry("diagnose-screenshot").pinned
        assert (
            browser.post("/skills/diagnose-screenshot", data=form, headers={"Origin": client.base}).status_code == 303
        )
    assert "--allow" in cli("serve", "--host", "127.0.0.2", status=1).stderr


def test_tokens_keep_roles_and_tenants_apart(cli, shop, site):
    client, agent = site(), bearer(cli("tokens", "add", "bot").stdout)
    other = bearer(cli("--tenant", "other", "tokens", "add", "reviewer", "--role", "reviewer").stdout)
    assert [client.get(path, headers=agent).status_code for path in ("/cases", "/api/cases/FEED-1000")] == [403, 200]
    assert (
        client.post("/api/verdicts", json={"case": "FEED-1000", "verdict": "correct"}, headers=agent).status_code == 403
    )
    assert client.post("/api/cases", json=host_case(1, "full", "disk_full"), headers=agent).status_code == 403
    assert (
        client.post("/api/verdicts", json={"case": "FEED-1000", "rating": 4}, headers=agent).json()[0]["author"]
        == "bot"
    )
    assert [
        client.get(path, headers=other).status_code for path in ("/case?id=FEED-1000", "/skills/diagnose-screenshot")
    ] == [404, 404]
    assert not any(
        word in client.get(path, headers=other).text for path in PAGES for word in ("FEED-", "diagnose-screenshot")
    )
    cli("tokens", "revoke", "bot")
    assert client.get("/metrics", headers=agent).status_code == 401


def test_cases_verdicts_and_questions_as_json_are_durable_once_acknowledged(shop, site):
    client = site()
    assert client.post("/api/cases", json=[host_case(1, "full", "disk_full")]).json() == {
        "cases": 1,
        "calls": 2,
        "refused": [],
    }
    assert client.post("/api/cases", json={"id": "H-1", "question": "Another"}).status_code == 409
    assert client.post("/api/cases", json={"id": "x"}).status_code == 422
    answer = client.post("/api/questions", json={"question": question(192)}).json()
    assert (
        client.post("/api/verdicts", json={"case": answer["case"], "verdict": "correct", "rating": 5}).status_code
        == 200
    )
    metrics = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for each in family.samples
    }
    assert "Users rate" in client.get("/").text
    client.process.kill()
    assert shop.store.case(answer["case"]).truth == answer["conclusion"]
    assert metrics["skillway_tool_calls_total", "highway", "default"] == 3
    assert metrics["skillway_route_share", "highway", "default"] == 1
    assert (
        metrics["skillway_tool_retries_total", "imported", "default"]
        == metrics["skillway_tool_timeouts_total", "imported", "default"]
        == 180
    )
    assert metrics["skillway_gate_verdicts_total", "default", "fail"] == 1
    assert metrics["skillway_service_level", "users_rate", "default"] == 5


def span(span_id, start, parent="root0000root0000", **attributes):
    listed = [
        {"key": key.replace("_", "."), "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
        for key, value in attributes.items()
    ]
    return {
        "traceId": "ab" * 16,
        "spanId": span_id * 16,
        "parentSpanId": parent,
        "name": "span",
        "startTimeUnixNano": str(int(start * 1e9)),
        "attributes": listed,
    }


def tool_span(span_id, start, tool, args, result):
    made = span(span_id, start)
    values = {
        "operation.name": "execute_tool",
        "tool.name": tool,
        "tool.call.arguments": json.dumps(args),
        "tool.call.result": json.dumps(result),
    }
    return made | {
        "attributes": [{"key": f"gen_ai.{key}", "value": {"stringValue": value}} for key, value in values.items()]
    }


def export(client, *spans):
    body = gzip.compress(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode())
    return client.post(
        "/v1/traces", content=body, headers={"Content-Type": "application/json", "Content-Encoding": "gzip"}
    )


def test_spans_late_repeated_and_out_of_order_make_one_whole_run(cli, workspace, site):
    client, start = site(), END.timestamp()
    second = tool_span("2", start + 2, "read", {"page": 2}, "two")
    first = tool_span("1", start + 1, "login", {}, {"session_token": "Zq81kPw02mXv7"})
    for batch in ([second], [span("3", start, "", input_value="Why is it down?"), second], [first], [first]):
        assert export(client, *batch).status_code == 200
        workspace.store.drain()
    case = workspace.store.case("ab" * 16)
    assert (case.question, case.time, [step.tool for step in case.calls()]) == (
        "Why is it down?",
        END,
        ["login", "read"],
    )
    assert cli("replay", case.id, "--json").json["runs"] == {"trace": "complete"}
    assert b"Zq81kPw02mXv7" not in bytes_under(workspace.home)
    reply = export(client, tool_span("4", start, "", {}, "") | {"name": ""}, first)
    assert (reply.status_code, reply.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{", {"Content-Type": "application/json"}, 400),
        (b"\xff\xff", {"Content-Type": "application/x-protobuf"}, 400),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (None, {"Content-Type": "application/json", "Content-Encoding": "gzip"}, 413),
    ],
    ids=["json", "protobuf", "type", "bomb"],
)
def test_a_bad_export_is_refused(site, body, headers, status):
    assert (
        site().post("/v1/traces", content=body or gzip.compress(bytes(70 * 2**20), 1), headers=headers).status_code
        == status
    )


def test_shadow_runs_fire_on_a_trace_that_has_just_ended(workspace, site):
    cases = hosts(8, start=6, span=6) + [host_case(100 + n, *STATES[n % 2], days_ago=3, detail=False) for n in range(6)]
    store(workspace, [case | {"question": f"The host {case['inputs']['host']} is down"} for case in cases])
    evolve(workspace, END)
    assert workspace.catalog.waiting()
    (workspace.home / "tools.py").write_text(
        "def status(host: str):\n    return {'up': False}\ndef detail(host: str):\n    return {'state': 'full'}\n"
    )
    workspace.references.mkdir()
    workspace.actions_file.write_text(
        "".join(f"## {name}\n```yaml\neffect: read\n```\n" for name in ("status", "detail"))
    )
    configure(workspace, tools={"python": ["tools.py"]})
    now = time.time()
    export(
        site(),
        tool_span("1", now, "status", {"host": "host-7000"}, {"up": False}),
        span("3", now - 1, "", input_value="The host host-7000 is down"),
    )
    deadline = time.monotonic() + 30
    while not (recorded := workspace.store.case("ab" * 16).recorded) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert [(step.tool, step.output) for step in recorded] == [("detail", {"state": "full"})]


def test_a_real_agents_traces_become_a_merged_skill(cli, workspace, site):
    """pydantic-ai with a scripted model, and OpenTelemetry's own exporter."""
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.models.instrumented import InstrumentationSettings

    def get_order(order_id: str) -> dict:
        return {"id": order_id, "payment": ["declined", "pending"][int(order_id[-1]) % 2]}

    def model(messages, _):
        asked = messages[0].parts[-1].content
        return ModelResponse(
            parts=[
                TextPart("Looked at it.")
                if len(messages) > 1
                else ToolCallPart("get_order", {"order_id": asked.split()[1]})
            ]
        )

    client, provider = site(), TracerProvider()
    exporter = OTLPSpanExporter(
        f"{client.base}/v1/traces", headers=bearer(cli("tokens", "add", "bot").stdout), compression=Compression.Gzip
    )
    provider.add_span_processor(BatchSpanProcessor(exporter, max_export_batch_size=5))
    agent = Agent(FunctionModel(model), tools=[get_order])
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    for number in range(14):
        agent.run_sync(f"Order ORD-{7000 + number} has not shipped")
    provider.shutdown()
    for row in cli("cases", "list", "--json").json:
        cause = ["card_declined", "bank_delay"][int(row["question"].split()[1][-1]) % 2]
        client.post("/api/verdicts", json={"case": row["id"], "conclusion": {"cause": cause}}).raise_for_status()
    cli("tools", "confirm", "--read", "get_order")
    assert cli("evolve", "--json").json["merged"] == ["diagnose-order"]


def test_the_night_writes_markdown_for_a_pull_request(cli, workspace, tmp_path):
    store_confirmed(
        workspace,
        [
            case | {"expert": {"cause": "@everyone `x` <b>"}} if n < 1 else case
            for n, case in enumerate(billing_history())
        ],
    )
    cli("evolve", "--as-of", AS_OF, "--report", tmp_path / "night.md")
    text = (tmp_path / "night.md").read_text()
    assert all(part in text for part in ("| `diagnose-order` | merged |", "````diff", "+name: diagnose-order"))
    outside_code = re.sub(r"(?s)<code.*?</code>", "", MarkdownIt().render(text))
    assert "@everyone `x` <b> (1)" in text and "@everyone" not in outside_code and "<b>" not in outside_code


@pytest.mark.parametrize("door", ["site", "command line"])
def test_a_decision_needs_a_reason_only_where_it_overrules_a_check(cli, shop, site, door):
    client = site() if door == "site" else None

    def decide(action, name, digest, status):
        if client:
            reply = client.post(f"/skills/{name}", data={"action": action, "digest": digest, "reason": " "})
            assert (reply.status_code, "takes a reason" in reply.text) == ((400, True) if status else (303, False))
        else:
            words = ("approve", "--override") if action == "override" else (action,)
            assert ("takes a reason" in cli("skills", *words, name, status=status).stderr) == bool(status)

    draft = shop.catalog.draft("diagnose-user")
    decide("override", draft.name, draft.digest, 1)
    assert shop.catalog.draft(draft.name) == draft
    decide("reject", draft.name, draft.digest, 0)
    decide("rollback", "diagnose-screenshot", shop.catalog.entry("diagnose-screenshot").active, 0)
    assert [event["action"] for event in shop.catalog.history()[-2:]] == ["rejected", "rolled back"]
