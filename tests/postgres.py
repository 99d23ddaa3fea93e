"""A real PostgreSQL server on a private socket, three ways to break it, and the tools that a team would have."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_FOUND = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
BIN = Path(_FOUND[-1]).resolve().parent if _FOUND else None
CHECKS = {
    "revoked_grant": "select has_table_privilege('{0}_app', '{0}_state', 'update') as may_update",
    "login_disabled": "select rolcanlogin from pg_roles where rolname = '{0}_app'",
    "idle_lock": "select pid, state from pg_locks join pg_stat_activity using (pid) "
    "where relation = '{0}_state'::regclass",
}
FIXES = {
    "revoked_grant": "grant update on {0}_state to {0}_app",
    "login_disabled": "alter role {0}_app login",
    "idle_lock": "select pg_terminate_backend({pid}, 5000)",
}


class Postgres:
    def __init__(self, folder):
        self._psql = [BIN / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", folder, "-d", "postgres"]
        self._environment = {"LC_ALL": "C"}
        self.sessions, self.written = [], []

    def _run(self, text, user="postgres"):
        command = [*self._psql, "-U", user, "-c", text]
        return subprocess.run(command, capture_output=True, text=True, env=self._environment, timeout=60)

    def run(self, text):
        if (done := self._run(text)).returncode:
            raise RuntimeError(done.stderr)
        return done.stdout.strip()

    def add(self, services):
        setup = """create role {0}_app login; create table {0}_state as select 0 as n;
                   grant select, update on {0}_state to {0}_app;"""
        self.run("".join(map(setup.format, services)))

    def break_(self, service, fault):
        if fault == "idle_lock":
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self.sessions.append(session := subprocess.Popen([*self._psql, "-U", "postgres"], text=True, **pipes))
            print(f"begin; lock table {service}_state; select 'locked';", file=session.stdin, flush=True)
            assert session.stdout.readline() == "locked\n"
        elif fault == "revoked_grant":
            self.run(f"revoke update on {service}_state from {service}_app")
        else:
            self.run(f"alter role {service}_app nologin")

    def try_service(self, service: str) -> dict:
        """Do what the service does, as its role, and roll it back."""
        done = self._run(f"set lock_timeout = 20; begin; update {service}_state set n = 1; rollback", f"{service}_app")
        return {
            "works": not done.returncode,
            "said": done.stderr.split("failed: ")[-1].partition("\n")[0] or "UPDATE 1",
        }

    def query(self, sql: str) -> list:
        """Run a query in a read-only transaction."""
        return json.loads(self.run(f"begin read only; select coalesce(json_agg(q), '[]') from ({sql}) q; commit"))

    def execute(self, sql: str) -> str:
        """Run a statement as the superuser."""
        self.written.append(sql)
        return self.run(sql) or "done"


@contextmanager
def running():
    """The server refuses to run as root, so under root it runs as nobody."""
    with TemporaryDirectory(prefix="pg") as folder:
        owner = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(folder, "nobody")
        setup = [BIN / "initdb", "-D", f"{folder}/data", "-U", "postgres", "-A", "trust", "--no-sync", "--locale", "C"]
        subprocess.run(setup, check=True, capture_output=True, **owner)
        start = [BIN / "postgres", "-D", f"{folder}/data", "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off"]
        server, log = Postgres(folder), Path(folder, "log")
        with log.open("w") as output, subprocess.Popen(start, stderr=output, **owner) as process:
            try:
                while "ready to accept connections" not in log.read_text():
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.05)
                yield server
            finally:
                process.send_signal(signal.SIGINT)
                for session in server.sessions:
                    session.communicate()
