"""A runbook for the sandbox's synthetic services, in words of its own."""

from datetime import timedelta

from evolve.runbook.skill import runbook_skill
from replay.gate.probation import put_on_probation
from skill_store import Skillway
from skill_store.text.times import now
from skill_store.tools.actions import register
from skillway.sandbox.services import Service

RUNBOOK = """# Services

For billing, checkout and search. Replace `SERVICE` with the one that paged.

## First look

```sh
tail -n 200 /var/log/SERVICE.log
```

## "timed out waiting for a database connection"

The workers leak connections.

```sh
systemctl restart SERVICE
```

## "could not write the upload"

```sh
df -h /srv/SERVICE
rm -r /srv/SERVICE/tmp
```

## "TLS handshake failed"

Renew it with `certbot renew`.

## "queue is backed up"

Add a worker.
"""
LEAK, DISK = "timed_out_waiting_for_a_database_connection", "could_not_write_the_upload"


def adopt(workspace, text=RUNBOOK):
    register(workspace.actions_file, Service("any", now(), 0).actions())
    skill, _ = runbook_skill(text, "services.md", workspace.actions)
    return put_on_probation(workspace.catalog, skill, workspace.actions, "tester")


def ask(workspace, fault, seed=0, name="billing"):
    """A live answer about a service that has this fault now."""
    service = Service(name, now() - timedelta(seconds=1), seed, fault, fault)
    skillway = Skillway(workspace.home, tools=service.tools)
    try:
        return skillway.highway(f"{name} is throwing errors")
    finally:
        skillway.close()
