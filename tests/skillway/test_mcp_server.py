"""The official client, against `skillway mcp`."""

import json
import os
from contextlib import nullcontext
from functools import partial

import anyio
import pytest
from mcp import Client, types
from mcp.client.stdio import StdioServerParameters
from mcp.extensions.skills.client import SkillsClientExtension

from agent.mcp_tools import output_of
from evolve.job import evolve
from skill_store.live.approvals import Approvals
from skillway.sandbox.history import question
from tests.support import END, ROOT, STATES, bytes_under, host_case, hosts, store
from tests.warm import python

CHANGING = ROOT / "tests/agent/changing_server.py"


def hosting(session, *args, **options):
    async def main():
        server = StdioServerParameters(
            command=python(), args=["-m", "skillway", "mcp", *map(str, args)], env=dict(os.environ)
        )
        async with Client(server, extensions=[SkillsClientExtension()], **options) as client:

            async def use(tool, **arguments):
                return output_of(await client.call_tool(tool, arguments))

            return await session(client, use)

    return anyio.run(main)


def front(tmp_path, *args):
    (path := tmp_path / "theirs.json").write_text(
        json.dumps({"mcpServers": {"theirs": {"command": python(), "args": list(map(str, args))}}})
    )
    return path


def test_a_host_diagnoses_searches_reads_and_lists_skills(shop):
    async def session(client, use):
        assert (await use("diagnose", question=question(192)))["conclusion"]["cause"] == "over_exposure"
        handed = await use("diagnose", question="Why is this shown? shot-9999")
        assert (handed["path"], handed["steps"][0]["tool"]) == ("handover", "find_request")
        case = (await use("record_conclusion", cause="no_such_screenshot"))["case"]
        assert [each["name"] for each in (await use("search_skills", query="stale index"))["skills"]] == [
            "diagnose-screenshot"
        ]
        assert await use("read_skill", name="diagnose-screenshot") == shop.catalog.active()[0].text
        skills = client.extension(SkillsClientExtension)
        (listed,) = (await skills.list_skills()).skills
        assert "over_exposure" in (await skills.read_file(listed)).text
        shop.catalog.disable("diagnose-screenshot", True, "tester", "")
        assert (await use("search_skills"))["skills"] == []
        return case, handed["case"]

    case, handed = hosting(session)
    stored = shop.store.case(case)
    assert (case, stored.runs[-1].conclusion, stored.truth, stored.verdicts) == (
        handed,
        {"cause": "no_such_screenshot"},
        None,
        [],
    )


def test_in_front_of_a_teams_server_calls_are_guarded_and_recorded(cli, workspace, tmp_path):
    theirs = front(tmp_path, "-m", "skillway.sandbox")

    async def session(client, use):
        assert {"find_request", "diagnose"} <= {tool.name for tool in (await client.list_tools()).tools}
        assert (await use("find_request", screenshot_id="shot-5000"))["user_id"] == "u-10000"
        assert (await client.call_tool("find_request", {"screenshot_id": 5, "extra": 1})).is_error
        for _ in range(2):
            refused = await client.call_tool("reset_feed", {"user_id": "u-10000"})
            assert refused.is_error and "awaits approval" in refused.content[0].text
        (approval,) = Approvals(workspace).listed()
        cli("approvals", "approve", approval.id)
        assert (await use("reset_feed", user_id="u-10000"))["reset"]
        assert (await client.call_tool("reset_feed", {"user_id": "u-10000"})).is_error
        return (await use("record_conclusion", cause="stuck_feed", question="Why is the feed stuck?"))["case"]

    case = workspace.store.case(hosting(session, "--front", theirs, "--trust-hints"))
    assert (case.question, [step.tool for step in case.calls() if step.answered]) == (
        "Why is the feed stuck?",
        ["find_request", "reset_feed"],
    )
    assert cli("replay", case.id, "--json").json["runs"] == {case.runs[0].id: "complete"}


def test_the_host_gets_real_values_and_the_trace_pseudonyms_and_hints_are_not_trusted_unasked(cli, workspace, tmp_path):
    theirs = front(tmp_path, ROOT / "tests/agent/tool_server.py", tmp_path / "log")

    async def session(client, use):
        assert (await client.call_tool("login", {})).is_error
        cli("tools", "confirm", "--read", "account")
        return await use("account", password="Zq81kPw02mXv7")

    assert hosting(session, "--front", theirs) == {"ok": "account", "password": "Zq81kPw02mXv7"}
    assert [step["tool"] for step in workspace.store.query("SELECT tool FROM steps WHERE output NOT NULL")] == [
        "account"
    ]
    assert "Zq81kPw02mXv7" not in cli("cases", "export").stdout
    assert b"Zq81kPw02mXv7" not in bytes_under(workspace.home)


@pytest.mark.parametrize("concluded", [True, False])
def test_shadow_runs_fire_on_a_hosts_cases(workspace, tmp_path, concluded):
    store(workspace, hosts(60)[:39] + [host_case(100 + n, *STATES[n % 2], days_ago=3, detail=n < 4) for n in range(10)])
    evolve(workspace, END)
    program = "from mcp.server import MCPServer\nfrom mcp.types import ToolAnnotations as A\ns = MCPServer()\n"
    program += "".join(
        f"@s.tool(annotations=A(read_only_hint=True))\ndef {name}(host: str) -> dict:\n    return dict(state='full')\n"
        for name in ("status", "detail")
    )

    async def session(_, use):
        case = (await use("diagnose", question="The host is down", inputs={"host": "host-7000"}))["case"]
        await use("status", host="host-7000")
        if concluded:
            await use("record_conclusion", cause="disk_full")
        return case

    case = workspace.store.case(
        hosting(session, "--front", front(tmp_path, "-c", program + "s.run()"), "--trust-hints")
    )
    assert "detail" in {step.tool for step in case.recorded}
    assert case.runs[-1].status == "finished"


def test_a_hosts_valid_calls_pass_as_they_are_and_its_reads_overlap(cli, workspace, tmp_path):
    async def session(client, use):
        args = {"name": "Émile", "owner": None, "extra": 1}
        assert await use("find", **args, limit=None) == args  # the schema has no null for `limit`
        assert "does not match" in (await client.call_tool("find", {"name": "émile"})).content[0].text
        async with anyio.create_task_group() as tasks:
            for name in "ab":
                tasks.start_soon(partial(use, "meet", name=name))
        assert (await client.call_tool("assign", {})).is_error
        cli("approvals", "approve", Approvals(workspace).listed()[0].id)
        assert "awaits approval" in (await client.call_tool("assign", {"owner": None})).content[0].text
        assert await use("assign") == "now me"
        return (await use("record_conclusion", cause="none", question="Who?"))["case"]

    theirs = front(tmp_path, CHANGING, "stdio", tmp_path / "log")
    case = workspace.store.case(hosting(session, "--front", theirs, "--trust-hints"))
    assert sorted(step.output for step in case.calls() if step.tool == "meet") == ["a", "b"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_host_hears_when_the_tools_behind_change(workspace, tmp_path, mode):
    heard = []

    async def hear(message):
        heard.append(message)

    async def session(client, use):
        assert client.server_capabilities.tools.list_changed
        await client.list_tools()
        async with client.listen(tools_list_changed=True) if mode == "auto" else nullcontext():
            await use("grow")
            with anyio.fail_after(20):
                while not any(isinstance(message, types.ToolListChangedNotification) for message in heard):
                    await anyio.sleep(0.01)
        return {tool.name for tool in (await client.list_tools()).tools} & {"look", "grown"}, await use("grown")

    theirs = front(tmp_path, CHANGING, "stdio", tmp_path / "log")
    assert hosting(session, "--front", theirs, "--trust-hints", mode=mode, message_handler=hear) == ({"grown"}, "new")
