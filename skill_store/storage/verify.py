"""Checking a whole workspace: both stores, every hash chain, and every tenant's catalog. It repairs nothing."""

from collections.abc import Iterator
from compression import zstd
from itertools import chain

from skill_store.cases.chains import broken_chains
from skill_store.cases.lookup import CHAINS, SELECT
from skill_store.cases.rows import Stored, unpack
from skill_store.concurrency.workers import ALONE, Workers
from skill_store.errors import SkillwayError
from skill_store.workspace import Workspace


def _damage(batch: list[tuple[str, Stored]]) -> list[str]:
    problems = []
    for case_id, rows in batch:
        problems += [f"case {case_id}, run {run}: {problem}" for run, problem in broken_chains(rows).items()]
        try:
            for (block,) in rows["recorded"]:
                unpack(block)
        except zstd.ZstdError, ValueError:
            problems.append(f"case {case_id}: its recorded calls are unreadable")
    return problems


def _cases(workspace: Workspace, workers: Workers) -> Iterator[str]:
    store = workspace.store
    counted = store.query(
        """SELECT case_id, count(*) FILTER (is_case) AS copies FROM (
               SELECT tenant, case_id, seq, true AS is_case FROM store.cases
               UNION ALL SELECT tenant, case_id, seq, false FROM store.runs
               UNION ALL SELECT tenant, case_id, seq, false FROM store.verdicts)
           WHERE tenant = ? GROUP BY ALL ORDER BY min(seq)""",
        workspace.tenant,
    )
    yield from (f"case {row['case_id']} is stored {row['copies']} times" for row in counted if row["copies"] != 1)
    rows = store.rows((row["case_id"] for row in counted), {**CHAINS, "recorded": SELECT["recorded"]})
    yield from chain.from_iterable(workers.map(_damage, rows))


def _catalog(workspace: Workspace) -> Iterator[str]:
    catalog = workspace.catalog
    for entry in catalog.entries():
        versions = catalog.versions(entry.name)
        if [version.digest for version in versions if version.status == "active"] != [entry.active] * bool(
            entry.active
        ):
            yield f"skill {entry.name}: its active version is not the one that its history has"
        for version in versions:
            try:
                catalog.skill(entry.name, version.digest)
            except SkillwayError as error:
                yield f"skill {entry.name}@{version.digest}: {error}"


def verify(workspace: Workspace, workers: Workers = ALONE) -> Iterator[str]:
    """Each thing that is wrong."""
    if not workspace.state.path.exists():
        raise SkillwayError(f"There is no workspace in {workspace.home}.")
    yield from (f"inbox.sqlite: {problem}" for problem in workspace.state.damage())
    tenants = {row["tenant"] for row in workspace.store.query("SELECT DISTINCT tenant FROM store.cases")}
    for tenant in sorted(tenants | workspace.catalog.tenants()):
        own = Workspace(workspace.home, tenant)
        yield from (f"{tenant}: {problem}" for problem in chain(_cases(own, workers), _catalog(own)))
