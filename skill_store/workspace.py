"""A workspace: one folder with the stores, the settings and the skills, seen as one tenant."""

import getpass
import os
import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skill_store.concurrency.workers import Workers
from skill_store.errors import SkillwayError
from skill_store.storage.state import State

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

    from skill_store.cases.similar import SolvedCases
    from skill_store.cases.store import Store
    from skill_store.catalog.catalog import Catalog
    from skill_store.privacy.redaction import Redactor
    from skill_store.settings import Settings
    from skill_store.storage.inbox import Inbox
    from skill_store.tools.actions import Actions

DEFAULT_TENANT = "default"


def current_user() -> str:
    return os.environ.get("SKILLWAY_USER") or _login()


@cache
def _login() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return "unknown"


class Workspace:
    """Each part is imported and opened at first use, so that a command pays only for what it needs."""

    def __init__(self, home: str | Path | None = None, tenant: str | None = None, create: bool = False) -> None:
        from skill_store.storage.spans import RawSpans

        self.home = Path(home or os.environ.get("SKILLWAY_HOME") or "~/.skillway").expanduser().absolute()
        self.tenant = tenant or os.environ.get("SKILLWAY_TENANT") or DEFAULT_TENANT
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", self.tenant):
            raise SkillwayError(f"{self.tenant!r} cannot name a tenant: use lower-case letters, digits, - and _.")
        if create:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.state = State(self.home / "inbox.sqlite", create)
        RawSpans(self).expire()  # it opens the file, so a newer format is refused before anything is touched
        self.settings_file = self.home / "settings.yaml"
        self.references = self.home / "references"
        self.actions_file = self.references / "action-catalog.md"
        self._actions: tuple[object, Actions] | None = None
        self.own_folder = self.home if self.tenant == DEFAULT_TENANT else self.home / "tenants" / self.tenant

    @cached_property
    def settings(self) -> Settings:
        from skill_store.settings import Settings

        return Settings.read(self.settings_file)

    @property
    def actions(self) -> Actions:
        """Read again whenever the file has changed, so that a running agent obeys an edit."""
        from skill_store.tools.actions import Actions

        try:
            status = self.actions_file.stat()
            seen: object = status.st_ino, status.st_mtime_ns, status.st_size
        except FileNotFoundError:
            seen = None
        if not self._actions or self._actions[0] != seen:
            self._actions = seen, Actions.read(self.actions_file)
        return self._actions[1]

    @cached_property
    def inbox(self) -> Inbox:
        from skill_store.storage.inbox import Inbox

        return Inbox(self)

    @cached_property
    def store(self) -> Store:
        from skill_store.cases.store import Store

        return Store(self.home / "traces.duckdb", self.state, self.tenant)

    @cached_property
    def solved(self) -> SolvedCases:
        from skill_store.cases.similar import SolvedCases

        return SolvedCases(self.store, self.catalog.generation, lambda: self.actions)

    @cached_property
    def catalog(self) -> Catalog:
        from skill_store.catalog.catalog import Catalog

        return Catalog(self.state, self.tenant, self.own_folder / "skills")

    @cached_property
    def key(self) -> bytes:
        """The secret behind pseudonyms. With no workspace on disk, it lasts for this process."""
        path = self.home / "secret.key"
        if not self.state.path.exists():
            return os.urandom(32)
        if not path.exists():
            with self.state.transaction():  # two first writers must end with one key
                if not path.exists():
                    from skill_store.text.files import write_text

                    write_text(path, os.urandom(32).hex())
                    path.chmod(0o600)
        return path.read_bytes().strip()

    @cached_property
    def cipher(self) -> Fernet:
        """For the real values that must wait on disk: a paused case's, and the spans of a trace still arriving."""
        import base64
        import hashlib

        from cryptography.fernet import Fernet

        return Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"cipher" + self.key).digest()))

    def share(self, kind: str, subject: str, tenant: str, shared: bool = True) -> None:
        """Let another tenant see one of this tenant's cases or skills, or stop it."""
        from skill_store.storage.shares import Shares

        Shares(self).set(kind, subject, Workspace(self.home, tenant).tenant, shared, current_user())

    def workers(self, scheduler: str | None = None) -> Workers:
        return Workers(self.settings.workers.cores, scheduler)

    def redactor(self, pseudonyms: Iterable[str] = ()) -> Redactor:
        from skill_store.privacy.redaction import Redactor

        return Redactor(self.key, self.settings.redaction, pseudonyms)
