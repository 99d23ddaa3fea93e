"""Record a team's history, and later incidents to score a catalog on.

    uv run python -m bench.lab FOLDER [--seed N]

It needs nginx, faketime, curl, openssl and procps, and listens on loopback ports from 18443 to 18569. It writes
history.jsonl.xz, held-out.jsonl.xz and confirm.json, which holds the arguments for `skillway tools confirm`. The seed
fixes the cases, faults and commands; process ids and timings are the machine's.
"""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from typing import Any

from bench.lab.faults import KNOWN, LOOKALIKES, ODDITIES, PAIRS, UNSEEN, Fault
from bench.lab.investigators import EVERY_READ, TEAM, TOOLS, investigate, look, usual_read
from bench.lab.questions import question
from bench.lab.servers import SITES, Servers, port_of, running
from skill_store.cases.model import Case
from skill_store.importers.case_file import write_cases

END = datetime(2026, 3, 1, tzinfo=UTC)
HISTORY = {"known": 119, "two_faults": 9, "healthy": 13, "recovered": 9}
HELD_OUT = {"known": 49, "two_faults": 11, "healthy": 10, "recovered": 10, "lookalike": 12, "unseen": 8}
OLD_SITES = SITES[:5]
HAS_ODDITY = 0.2
HAD_AN_INCIDENT = 0.2
_AGENTS = ("Mozilla/5.0 (X11; Linux x86_64) Firefox/135.0", "Mozilla/5.0 (iPhone) Safari/605.1.15", "okhttp/4.12.0")
_NOISE = (("/favicon.ico", 0), ("/wp-login.php", 0), ("/robots.txt", 0), ("/upload/video", 900 * 2**20))


@dataclass(frozen=True)
class Incident:
    id: str
    time: datetime
    kind: str
    site: str
    faults: tuple[Fault, ...]
    """Those of a recovered incident have been fixed by its time."""


def incidents(
    kinds: dict[str, int], sites: tuple[str, ...], start: datetime, days: int, rng: random.Random
) -> Iterator[Incident]:
    faults: dict[str, Iterator[tuple[Fault, ...]]] = {
        "known": zip(cycle(KNOWN)),
        "two_faults": cycle(PAIRS),
        "healthy": cycle([()]),
        "recovered": zip(cycle(KNOWN)),
        "lookalike": zip(cycle(LOOKALIKES)),
        "unseen": zip(cycle(UNSEEN)),
    }
    planned = [(kind, next(faults[kind])) for kind, count in kinds.items() for _ in range(count)]
    rng.shuffle(planned)
    for number, (kind, chosen) in enumerate(planned):
        time = start + timedelta(seconds=int((number + rng.uniform(0, 0.5)) * days * 86400 / len(planned)))
        yield Incident(f"WEB-{time:%m%d}-{number:03}", time, kind, rng.choice(sites), chosen)


def _traffic(servers: Servers, site: str, until: datetime, faults: tuple[Fault, ...], rng: random.Random) -> None:
    """Visitors from now until then. It fails unless they meet just what these faults should give them."""
    pages = [("/", 0), ("/", 0), ("/upload/photo", rng.randrange(5000, 9000)), ("/about.html", 0)]
    visits = [*pages, *rng.sample(_NOISE, rng.randint(0, 2))]
    rng.shuffle(visits)
    start, seen = servers.now, set()
    for number, (path, upload) in enumerate(visits):
        servers.set_clock(start + (until - start) * (number + rng.uniform(0.1, 0.9)) / len(visits))
        status = servers.visit(site, path, rng.choice(_AGENTS), upload)
        if (path, upload) in pages and status not in (200, 204):
            seen.add(status)
    if seen != {fault.status for fault in faults if fault.status}:
        raise RuntimeError(f"With {[fault.cause for fault in faults]}, visitors got {seen}")
    servers.set_clock(until)


def _stage(servers: Servers, incident: Incident, values: dict[str, Any], rng: random.Random) -> None:
    """Bring the servers to the incident's time, through the hours before it."""
    site, time = incident.site, incident.time
    onset = time - timedelta(minutes=rng.uniform(8, 25))
    ends = {"expired": onset, "expiring": time + timedelta(days=3), "renewed": time + timedelta(days=80)}
    for name, end in ends.items():
        servers.issue(f"spare/{name}.pem", site, end)
    servers.issue("spare/another.pem", values["neighbour"], ends["renewed"])
    servers.set_clock(time - timedelta(hours=rng.uniform(6, 20)))
    for oddity in (oddity for oddity in ODDITIES if rng.random() < HAS_ODDITY):
        servers.change(oddity.format(**values))
    if rng.random() < HAD_AN_INCIDENT:
        earlier = rng.choice([fault for fault in KNOWN if fault.status])
        servers.change(earlier.inject.format(**values))
        _traffic(servers, site, servers.now + timedelta(minutes=10), (earlier,), rng)
        servers.change(earlier.fix.format(**values))
    servers.set_clock(onset - timedelta(minutes=rng.uniform(20, 90)))
    _traffic(servers, site, onset, (), rng)
    for fault in incident.faults:
        servers.change(fault.inject.format(**values))
    if incident.kind == "recovered":
        _traffic(servers, site, time - timedelta(minutes=rng.uniform(2, 5)), incident.faults, rng)
        servers.change(incident.faults[0].fix.format(**values))
    _traffic(servers, site, time, () if incident.kind == "recovered" else incident.faults, rng)


def _solve(servers: Servers, incident: Incident, values: dict[str, Any], rng: random.Random) -> dict[str, Any]:
    who, site = rng.choice(TEAM), incident.site
    faults, past = ((), incident.faults) if incident.kind == "recovered" else (incident.faults, ())
    steps = list(investigate(servers, who, site, faults, past, rng))
    if faults and rng.random() < who.fixes:
        servers.set_clock(incident.time + timedelta(minutes=rng.uniform(2, 9)))
        for fix in (fault.fix.format(**values) for fault in faults):
            steps.append({"tool": "shell", "args": {"command": fix}, "output": servers.change(fix)})
        probe = "smoke" if any(fault.status == 413 for fault in faults) else "probe"
        steps.append(look(servers, usual_read(who, probe), site))
    labelled_at = incident.time + timedelta(minutes=rng.randint(15, 140))
    return {"attributes": {"investigator": who.name}, "runs": [{"steps": steps}], "labelled_at": labelled_at}


def record(incident: Incident, rng: random.Random) -> Case:
    site, is_held_out = incident.site, incident.time >= END
    neighbour = rng.choice([other for other in OLD_SITES if other != site])
    values = {
        "site": site,
        "neighbour": neighbour,
        "port": port_of(site),
        "other_port": port_of(site) + rng.randint(1, 9),
    }
    values |= {"missing": rng.randrange(401, 500), "small": rng.choice(["1k", "2k", "4k", "20"])}
    with running([site, neighbour], incident.time - timedelta(days=rng.uniform(2, 6)), rng) as servers:
        _stage(servers, incident, values, rng)
        if is_held_out:
            # Probes go last, since they leave lines in the logs.
            reads = sorted(EVERY_READ, key=lambda read: read.startswith(("curl", "bin/", "http")))
            fields = {"kind": incident.kind, "recorded": [look(servers, read, site) for read in reads]}
        else:
            fields = _solve(servers, incident, values, rng)
    causes = [fault.cause for fault in incident.faults if incident.kind != "recovered"] or ["false_alarm"]
    expert, *also = ({"cause": cause, "object": site} for cause in causes)
    asked = {"id": incident.id, "time": incident.time, "question": question(site, is_held_out, rng)}
    return Case.model_validate(asked | fields | {"expert": expert, "also": also or None})


def confirmation() -> list[str]:
    templates = (read.replace("{site}", "<word>") for read in EVERY_READ if read not in TOOLS)
    options = [
        *(("--read", tool) for tool in TOOLS),
        ("--write", "shell"),
        *(("--template", each) for each in templates),
    ]
    return [word for option in options for word in option]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(options.seed)
    parts = {
        "history": list(incidents(HISTORY, OLD_SITES, END - timedelta(days=30), 30, rng)),
        "held-out": list(incidents(HELD_OUT, SITES, END, 7, rng)),
    }
    for name, planned in parts.items():
        write_cases(options.folder / f"{name}.jsonl.xz", (record(incident, rng) for incident in planned))
        print(f"{name}: {len(planned)} cases")
    (options.folder / "confirm.json").write_text(json.dumps(confirmation(), indent=1))


if __name__ == "__main__":
    main()
