"""Reading a list of MCP servers, as Claude, Cursor, VS Code and other hosts write it."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

import json5
from dotenv import dotenv_values
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from skill_store.errors import SkillwayError, explain
from skill_store.text.files import read_text

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[\w:-]+?)(?::-(?P<default>[^}]*))?\}|\$(?P<bare>\w+)")
_SHORTEST_SECRET = 6

Text = Annotated[str, BeforeValidator(lambda value: json.dumps(value) if isinstance(value, int | float) else value)]
"""A number or a boolean stands for its JSON spelling."""


class Server(BaseModel):
    type: str | None = Field(None, validation_alias=AliasChoices("type", "transport"))
    command: str | None = None
    args: list[Text] = []
    env: dict[str, Text | None] = {}
    env_file: str | None = Field(None, alias="envFile")
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, Text] = {}
    disabled: bool = False
    variables: dict[str, str | None] = Field({}, repr=False)
    """Each variable that the entry names, and its value if it is set."""

    @property
    def uses_sse(self) -> bool:
        """Whether it speaks the HTTP transport that came before streamable HTTP."""
        return self.type == "sse" if self.type else str(self.url).partition("?")[0].rstrip("/").endswith("/sse")

    def without_secrets(self, message: str) -> str:
        """Any value that the server was given may be a secret, and an error may repeat it."""
        in_url = re.findall(r"(?<=[=:])[^&@/]+(?=[&@]|$)", self.url or "")
        given = [*self.env.values(), *self.variables.values(), *" ".join(self.headers.values()).split(), *in_url]
        for value in sorted(filter(None, given), key=len, reverse=True):
            if len(value) >= _SHORTEST_SECRET:
                message = message.replace(value, "***")
        return message


def read_servers(path: Path) -> dict[str, Server]:
    """The servers that are not disabled, with their variables filled in."""
    try:
        file: Any = json5.loads(read_text(path))  # VS Code allows comments and trailing commas
    except ValueError as error:
        line = re.search(r":(\d+) ", str(error))
        raise SkillwayError(f"{path}:{line[1] if line else 1}: not JSON") from error
    try:
        listed = file["mcpServers"] if "mcpServers" in file else file.get("mcp", file)["servers"]
        entries = list(listed.items())
    except (KeyError, TypeError, AttributeError) as error:
        raise SkillwayError(f'{path}:1: needs a map like {{"mcpServers": {{"name": {{"command": ...}}}}}}') from error
    servers = {}
    for name, entry in entries:
        try:
            server = Server.model_validate(entry)
        except ValidationError as error:
            raise SkillwayError(f"{path}: the server {name!r}: {explain(error)}") from error
        if bool(server.command) == bool(server.url):
            raise SkillwayError(f"{path}: the server {name!r} needs either `command` or `url`.")
        if not server.disabled:
            servers[name] = _filled_in(server, path.absolute().parent)
    return servers


def _filled_in(server: Server, folder: Path) -> Server:
    """A variable that is not set, and has no default, stays as written: it may be meant for the server's shell."""
    project = folder.parent if folder.name in (".vscode", ".cursor") else folder
    places = {"workspaceFolder": str(project), "userHome": str(Path.home()), "pathSeparator": os.sep}
    variables: dict[str, str | None] = {}

    def fill(text: str, bare: bool = False) -> str:
        def value_of(match: re.Match[str]) -> str:
            name = match["name"] or match["bare"]
            if match["bare"] and not (bare and name in os.environ):
                return match[0]
            if name in places:
                return places[name]
            if name.startswith("input:"):  # VS Code would ask for it
                name = re.sub(r"\W", "_", name.removeprefix("input:")).upper()
            if not (value := os.environ.get(name)) and match["default"] is not None:
                return match["default"]
            variables[name] = value
            return match[0] if value is None else value

        return _VARIABLE.sub(value_of, text)

    env = dotenv_values(project / fill(server.env_file)) if server.env_file else {}
    env |= {name: value and fill(value, bare=True) for name, value in server.env.items()}
    return server.model_copy(
        update={
            "command": server.command and fill(server.command),
            "args": [fill(arg) for arg in server.args],
            "env": env,
            "cwd": server.cwd and fill(server.cwd),
            "url": server.url and fill(server.url),
            "headers": {name: fill(value, bare=True) for name, value in server.headers.items()},
            "variables": variables,
        }
    )
