"""Knowledge as built-in actions. They pass the guard like any tool, so each search is a step of the trace."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from agent.knowledge.index import Index
from agent.knowledge.passages import Level, Passage
from agent.knowledge.search import Found, Searcher
from agent.knowledge.source import analyse
from agent.memory import Memory
from agent.references import glossary
from skill_store.cases.model import Case, digest
from skill_store.errors import NotFound
from skill_store.story.views import text_of
from skill_store.tools.actions import Action
from skill_store.tools.calls import Call, CallFailed, Context, Toolbox, parsed
from skill_store.tools.functions import Functions, call_context
from skill_store.tools.guard import Guard
from skill_store.workspace import Workspace

SEARCH, READ, SOURCE = "search_knowledge", "read_knowledge", "analyse_source"
SHELVES = ("docs", "playbooks", "code", "catalog")
_OWN = "workspace:"


class Library:
    def __init__(self, workspace: Workspace, memory: Memory, tools: Toolbox | None = None) -> None:
        """Connected `tools` whose layer is `knowledge`, and that take one text, are searched too."""
        self._workspace, self._memory, self._tools = workspace, memory, tools
        self.index = Index(workspace)
        self.searcher = Searcher(self.index)
        self._lock = threading.Lock()
        self.toolbox = Functions([self.search_knowledge, self.read_knowledge, self.analyse_source])

    def actions(self) -> dict[str, Action]:
        """The built-in actions that have anything to work on. An entry in the action catalog overrides one."""
        has_code = bool(self.index.db.run("SELECT 1 FROM sources WHERE shelf = 'code' LIMIT 1"))
        layers = {SEARCH: "knowledge", READ: "knowledge"} | ({SOURCE: "source"} if has_code else {})
        tools = self.toolbox.describe()
        return {
            name: Action.from_mcp(tools[name]).model_copy(update={"effect": "read", "layer": layer})
            for name, layer in layers.items()
        }

    def sync(self) -> None:
        """Bring the glossary, the tools and the skills into the index and its graph."""
        from agent.knowledge.readers import Read

        workspace = self._workspace
        terms, actions = glossary(workspace.references), list(workspace.actions.by_tool.values())
        with self._lock:
            known = self.index.states(_OWN)
            if known.get(source := f"{_OWN}glossary") != (state := digest([repr(terms)])):
                read = Read()
                for term in terms:
                    read.add(source, "term", term.name, ", ".join(term.aliases), term.text, term.line)
                    read.edges += [(alias, "means", term.name) for alias in term.aliases]
                self.index.put(source, "docs", state, read)
            if known.get(source := f"{_OWN}tools") != (
                state := digest([(action.tool, action.guidance) for action in actions])
            ):
                read = Read()
                for action in actions:
                    read.add(source, "tool", action.tool, "", action.guidance)
                self.index.put(source, "catalog", state, read)
            if known.get(source := f"{_OWN}skills") != (state := str(workspace.catalog.generation())):
                read = Read()
                for skill in workspace.catalog.running():
                    causes = sorted({branch.cause for branch in skill.story.branches.values()})
                    text = (
                        f"{skill.description}\nCalls: {', '.join(sorted(skill.story.tools))}\nConcludes: "
                        f"{', '.join(causes)}"
                    )
                    read.add(source, "skill", skill.name, "", text)
                    read.edges += [(skill.name, "calls", tool) for tool in skill.story.tools]
                    read.edges += [(skill.name, "concludes", cause) for cause in causes]
                self.index.put(source, "playbooks", state, read)

    def _external(self, query: str, context: Context) -> list[Passage]:
        if not self._tools:
            return []
        guard, redactor = (
            Guard(self._workspace.actions, self._tools, self._workspace.settings.limits, context),
            self._workspace.redactor(),
        )
        passages = []
        for action in guard.permitted():
            if (
                action.layer == "knowledge"
                and action.effect == "read"
                and len(action.required_inputs) == 1
                and action.tool not in (SEARCH, READ)
            ):
                with suppress(CallFailed):  # the other sources still answer, and the confidence shows what is lacking
                    call = guard.check(Call(action.tool, {action.required_inputs[0]: query}))
                    passages += _passages(
                        action.tool, redactor.redact(parsed(self._tools.call(call, context, guard.take_step())))
                    )
        return passages

    def _findings(self) -> list[Passage]:
        entries = self._memory.entries("finding", limit=200)
        return [
            Passage(
                f"memory-{memory['id']}",
                f"case {memory['case_id']}",
                "finding",
                memory["text"][:60],
                "",
                memory["text"],
            )
            for memory in entries
        ]

    def search(
        self, query: str, context: Context, shelves: Sequence[str] = SHELVES, strategy: str = "auto", count: int = 5
    ) -> Found:
        self.sync()
        external = [
            *(self._external(query, context) if "docs" in shelves else ()),
            *(self._findings() if "playbooks" in shelves else ()),
        ]
        return self.searcher.search(query, shelves, strategy, count, external)

    def search_knowledge(self, query: str) -> dict[str, Any]:
        """Search the team's docs, tables, glossary, playbooks and solved cases.

        If `failed` is true, they do not cover the query.
        """
        settings, context = self._workspace.settings.knowledge, call_context()
        with ThreadPoolExecutor(3) as pool:
            searches = [pool.submit(self.search, query, context, [shelf], count=4) for shelf in ("docs", "playbooks")]
            cases = pool.submit(self._workspace.solved.like, Case(id="search", question=query), ())
        docs, playbooks = (search.result() for search in searches)
        best = max(docs, playbooks, key=lambda result: result.confidence)
        other = playbooks if best is docs else docs
        return {
            "strategy": best.strategy,
            "confidence": best.confidence,
            "failed": best.confidence < settings.min_confidence,
            "missing": best.missing,
            "passages": [*best.loaded(settings.tokens * 3 // 4), *other.loaded(settings.tokens // 4)],
            "cases": [case for case in cases.result() if case["score"] >= 0.3],
        }

    def read_knowledge(self, passage_id: str, level: Level = "full") -> dict[str, Any]:
        """Read more of a passage that a search returned."""
        for passage in (*self.index.passages("id = ?", passage_id).values(), *self._findings()):
            if passage.id == passage_id:
                return {
                    "id": passage.id,
                    "source": passage.source,
                    "line": passage.line,
                    "title": passage.title,
                    "text": passage.at(level),
                }
        raise NotFound(f"There is no passage {passage_id!r}. `skillway knowledge search` gives their ids.")

    def analyse_source(
        self,
        stack_trace: Annotated[str, Field(description="A stack trace, as it was printed")] = "",
        error_code: Annotated[str, Field(description="An error code or its name")] = "",
    ) -> dict[str, Any]:
        """Find the indexed source code that a stack trace passes through, or that raises an error code."""
        return analyse(self.index, stack_trace, error_code)


def _passages(tool: str, output: Any) -> list[Passage]:
    """A tool's results: a list of them, an object that holds such a list, or paragraphs of text."""
    if isinstance(output, Mapping):
        output = next((value for value in output.values() if isinstance(value, list)), [output])
    passages = []
    for item in (output if isinstance(output, list) else str(output).split("\n\n"))[:20]:
        fields = item if isinstance(item, dict) else {}
        text = text_of(fields.get("text") or fields.get("content") or item)[:4000]
        source = str(fields.get("source") or fields.get("url") or tool)
        passages.append(
            Passage(f"{tool}-{digest(text)[:6]}", source, "external", str(fields.get("title") or text[:60]), "", text)
        )
    return passages
