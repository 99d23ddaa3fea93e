import json
import os

import pytest
from openpyxl import Workbook

from agent.agent import Agent
from agent.knowledge.library import Library
from agent.knowledge.passages import tokens
from agent.memory import Memory
from bench.retrieval import quality
from skill_store.errors import SkillwayError
from skill_store.settings import KnowledgeSettings
from skill_store.text.sheets import read_sheets
from skill_store.tools.calls import Context
from skillway.resources import DATA
from tests.support import SHARED, bytes_under, calls, concludes, configure, hands_over, needs_shared
from tests.warm import python

RELAY = DATA / "messaging-sdk"
MODEL = "local/Xenova/all-MiniLM-L6-v2"
CONTEXT = Context("default", "tester", "0" * 32)


@pytest.fixture
def library(workspace):
    library = Library(workspace, Memory(workspace))
    library.index.add([RELAY / "docs", RELAY / "sdk"])
    return library


@pytest.fixture(scope="session")
def embed():
    from agent.knowledge.vectors import embed

    try:
        embed(KnowledgeSettings(embeddings=MODEL), ["ready"])
    except SkillwayError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the embedding model cannot be downloaded: {error}")
    return lambda texts: embed(KnowledgeSettings(embeddings=MODEL), texts).tolist()


def test_adding_is_incremental_and_an_unreadable_file_is_named_and_skipped(cli, tmp_path, home):
    (docs := tmp_path / "docs").mkdir()
    (docs / "a.md").write_text("# Refunds\nA refund takes five days.\n```\n# not a heading\n```\npassword: hunter2abc")
    (docs / "b.html").write_text("<h1>Shipping</h1><script>hidden()</script><p>Parcels leave daily.</p>")
    (docs / "bad.txt").write_bytes(b"caf\xe9")
    (docs / "bad.pdf").write_bytes(b"%PDF nonsense")
    (docs / "bad.xlsx").write_bytes(b"nonsense")
    done = cli("knowledge", "add", docs, "--json")
    assert done.json["files"] == 2
    assert all(f"{docs}/bad.{ending}" in done.stderr for ending in ("txt", "pdf", "xlsx"))
    (best,) = cli("knowledge", "search", "how long does a refund take", "--json").json
    assert (best["source"], best["title"], best["score"] > 0) == (str(docs / "a.md"), "Refunds", True)
    assert cli("knowledge", "search", "parcels", "--json").json[0]["text"] == "Parcels leave daily."
    assert b"hunter2abc" not in bytes_under(home)
    (docs / "b.html").unlink()
    again = cli("knowledge", "add", docs, "--json").json
    assert (again["files"], again["unchanged"], again["removed"]) == (0, 1, 1)
    assert cli("knowledge", "search", "parcels", "--json").json == []
    assert cli("--tenant", "other", "knowledge", "search", "refund", "--json").json == []


@pytest.mark.parametrize("query", ['"', "a OR (b", "NEAR(", "*", "", "^title:x"])
def test_a_query_is_never_syntax(library, query):
    assert library.search(query, CONTEXT).confidence < 0.6


def test_chinese_is_searched_with_no_download(library):
    assert library.search("附件最大是多少", CONTEXT).hits[0].passage.title == "消息大小"


def test_the_glossary_gives_an_in_house_name_its_meaning(library, workspace, tmp_path):
    (tmp_path / "sea.md").write_text("# The tide\nThe tide is the rise and fall of the sea. Tide, tide, tide.")
    library.index.add([tmp_path / "sea.md"])
    workspace.references.mkdir()
    (workspace.references / "glossary.md").write_text(
        "\ufeff# Terms\r\n\r\n* **TIDE** (潮汐): the recall channel that follows browsing.\r\n"
    )
    for query in ("What is TIDE?", "潮汐是什么"):
        found = library.search(query, CONTEXT)
        assert (found.hits[0].passage.text, found.confidence >= 0.6) == (
            "the recall channel that follows browsing.",
            True,
        )


def test_the_graph_links_symbols_tools_skills_and_causes(cli, shop):
    cli("knowledge", "add", RELAY / "sdk")
    assert ["send", "calls", "enqueue"] in cli("knowledge", "graph", "enqueue", "--json").json
    assert ["diagnose-screenshot", "concludes", "stale_index"] in cli(
        "knowledge", "graph", "stale_index", "--json"
    ).json
    found = cli("knowledge", "search", "which skill calls get_item", "--json").json
    assert (found[0]["strategy"], {each["title"] for each in found}) == ("graph", {"get_item", "diagnose-screenshot"})


@pytest.mark.parametrize("budget", [50, 120, 2000])
def test_content_loads_by_level_within_the_budget(library, tmp_path, budget):
    (tmp_path / "long.md").write_text("".join(f"# Kites {n}\n{'Kites fly high. ' * 60}\n" for n in range(4)))
    library.index.add([tmp_path / "long.md"])
    loaded = library.search("kites", CONTEXT).loaded(budget)
    assert sum(tokens(each["text"]) for each in loaded) <= budget
    assert loaded[0]["level"] == ("full" if budget == 2000 else "line")
    assert (
        len(library.read_knowledge(loaded[0]["id"], "overview")["text"])
        <= 500
        < len(library.read_knowledge(loaded[0]["id"])["text"])
    )


def test_source_analysis_goes_from_a_java_stack_trace_to_the_method(library, tmp_path):
    (tmp_path / "Push.java").write_text(
        "class Push {\n  void go() {\n    stop();\n  }\n  void stop() {\n    throw new Error();\n  }\n}\n"
    )
    library.index.add([tmp_path / "Push.java"])
    found = library.analyse_source("java.lang.Error\n\tat x.Push.stop(Push.java:6)\n\tat y.App.main(App.java:3)")
    (place,) = found["places"]
    assert (place["symbol"], place["statement"], place["called_by"]) == ("stop", "throw new Error();", ["go"])
    assert found["frames_outside_the_index"] == ["App.java:3"]


def test_a_source_can_be_an_mcp_tool(cli, workspace, tmp_path):
    program = (
        "from mcp.server import MCPServer\ns = MCPServer()\n@s.tool()\ndef wiki(q: str) -> list[dict]:\n"
        "    return [{'title': 'Kites', 'text': 'Kites need wind.'}]\ns.run()"
    )
    (workspace.home / "mcp.json").write_text(
        json.dumps({"mcpServers": {"wiki": {"command": python(), "args": ["-c", program]}}})
    )
    configure(workspace, tools={"mcp": "mcp.json"})
    workspace.references.mkdir()
    workspace.actions_file.write_text("## wiki\n```yaml\nlayer: knowledge\neffect: read\nrequired_inputs: [q]\n```\n")
    assert [
        (each["source"], each["title"]) for each in cli("knowledge", "search", "wind for kites", "--json").json
    ] == [("wiki", "Kites")]


def test_atv_uses_knowledge_and_cannot_rest_on_a_search_that_failed(library, workspace, server):
    server.script = [calls("search_knowledge", query="login token lasts"), concludes("token_expired", [2])]
    with Agent(configure(workspace, model=server.model)) as agent:
        assert agent.ask("Why am I logged out daily?").conclusion == {"cause": "token_expired"}
        assert "24 hours" in server.prompts[-1]
        server.script = [
            calls("search_knowledge", query="zeppelins"),
            concludes("zeppelin", [2]),
            hands_over("Tell me more."),
        ]
        assert agent.ask("Why?").path == "handover"


@pytest.mark.parametrize("through", ["local", "litellm"])
def test_vectors_find_what_shares_no_word(workspace, server, embed, through):
    server.embed = embed
    settings = (
        {"embeddings": MODEL} if through == "local" else {"embeddings": "openai/minilm", "api_base": f"{server.url}/v1"}
    )
    workspace = configure(workspace, knowledge=settings)
    library = Library(workspace, Memory(workspace))
    library.index.add([RELAY / "docs" / "guide.md"])
    found = library.search("throttling spammers", CONTEXT)
    assert (found.strategy, found.hits[0].passage.title) == ("vector", "Rate limits")


@needs_shared
@pytest.mark.parametrize("embeddings", [None, MODEL])
def test_held_out_questions_on_the_telecom_manuals(embeddings, request):
    if embeddings:
        request.getfixturevalue("embed")
    right, _, unsure = quality(SHARED / "docs", embeddings).values()
    assert int(right.split("/")[0]) >= 36
    assert unsure == "12/12"


def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path):
    rows = [["code", "meaning"], ["4011", "expired, again"], ["007", "过期"]]
    (tmp_path / "a.csv").write_text('code,meaning\n4011,"expired, again"\n007,过期\n')
    (tmp_path / "b.csv").write_text(
        "\ufeffError codes;\r\n\r\ncode;meaning\r\n4011;expired, again\r\n;\r\n007;过期\r\n"
    )
    book = Workbook()
    for row in (["Error codes"], [], rows[0], [4011, "expired, again"], rows[2]):
        book.active.append(row)
    book.save(tmp_path / "c.xlsx")
    for name in ("a.csv", "b.csv", "c.xlsx"):
        (sheet,) = read_sheets(tmp_path / name)
        assert [sheet.headings, *sheet.rows.values()] == rows
