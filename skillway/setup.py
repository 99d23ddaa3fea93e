"""Setting up a workspace."""

import json
import shutil
import sys

from skill_store.settings import Settings
from skill_store.text.files import read_text, write_text
from skill_store.workspace import Workspace
from skillway.resources import DATA, REFERENCES

MESSAGING = "messaging-sdk"
SANDBOX_MCP = "sandbox-mcp.json"


def with_defaults(workspace: Workspace) -> Workspace:
    """Copy in the reference files that it lacks. Those that it has are the team's own."""
    for default in REFERENCES.glob("*.md"):
        if not (workspace.references / default.name).exists():
            write_text(workspace.references / default.name, read_text(default))
    return workspace


def settings_template() -> str:
    """Every setting, commented out at its default."""
    lines = ["# Skillway's settings. Each is shown at its default: remove the # before one to change it."]
    for section, defaults in Settings():
        lines += ["", f"{section}:"]
        for name, field in type(defaults).model_fields.items():
            lines.append(f"  # {name}: {json.dumps(getattr(defaults, name))}  # {field.description}")
    return "\n".join(lines) + "\n"


def add_sandbox(workspace: Workspace, with_history: bool = True) -> None:
    """Connect the sandbox's tools over MCP, and store its synthetic history."""
    from skill_store.importers.importing import store_cases
    from skill_store.text.times import now
    from skill_store.tools.actions import Action, register
    from skill_store.tools.functions import Functions
    from skillway.sandbox.history import history
    from skillway.sandbox.tools import READS, WRITES

    for tools, read_only in ((READS, True), (WRITES, False)):
        described = Functions(tools).describe().values()
        register(
            workspace.actions_file,
            [Action.from_mcp(tool | {"annotations": {"readOnlyHint": read_only}}) for tool in described],
        )
    server = {"command": sys.executable, "args": ["-m", "skillway.sandbox"]}
    write_text(workspace.home / SANDBOX_MCP, json.dumps({"mcpServers": {"sandbox": server}}, indent=1) + "\n")
    if not workspace.settings_file.exists():
        write_text(workspace.settings_file, settings_template().replace("# mcp: null", f"mcp: {SANDBOX_MCP}"))
    if with_history:
        store_cases(workspace, ((case.id, case) for case in history(now())))


def add_messaging(workspace: Workspace) -> None:
    """Copy in the synthetic messaging SDK: its docs, source, tools and reference files."""
    from agent.knowledge.index import Index
    from skill_store.tools.actions import Action, register
    from skill_store.tools.functions import Functions, load_functions

    example = workspace.home / MESSAGING
    shutil.copytree(DATA / MESSAGING, example, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    for addition in (example / "references").iterdir():
        if (text := read_text(addition)) not in (own := read_text(workspace.references / addition.name)):
            write_text(workspace.references / addition.name, f"{own}\n{text}")
    # One tool is left out of the action catalog, for the conversation to discover.
    tools = [
        tool
        for name, tool in Functions(load_functions(example / "tools.py")).describe().items()
        if name != "get_webhook_log"
    ]
    register(
        workspace.actions_file,
        [Action.from_mcp(tool | {"annotations": {"readOnlyHint": tool["name"].startswith("get_")}}) for tool in tools],
    )
    if not workspace.settings_file.exists():
        write_text(
            workspace.settings_file, settings_template().replace("# python: []", f"python: [{MESSAGING}/tools.py]")
        )
    index = Index(workspace)
    index.add([example / "docs", example / "sdk"])
    index.add([example / "playbooks"], "playbooks")
