"""The vocabulary of causes. Prose counts in the gate only once a person has confirmed its wording's cause.

Confirming appends the conclusion as a verdict of its own, dated as the prose is, so the prose is never lost.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from agent.model import Model, ModelFailed
from evolve.verdicts.grouping import cause_name, group, seen_in
from evolve.verdicts.prose import Prose, read_prose
from skill_store.cases.model import Case, Verdict, digest
from skill_store.cases.rows import Rows, case_row, verdict_row
from skill_store.errors import NotFound, SkillwayError, suggest
from skill_store.storage.wordings import Wordings
from skill_store.workspace import Workspace

SOURCE = "vocabulary"
MAX_FOR_MODEL = 300
MAX_COUNTED = 2000
_PROSE = f"""
    WITH said AS (SELECT case_id, arg_max(cause IS NULL, (time, seq)) FILTER (source != '{SOURCE}') AS in_prose,
                         arg_max(source, (time, seq)) = '{SOURCE}' AS read
                  FROM verdicts WHERE kind = 'expert' AND case_id IN (FROM likely) GROUP BY ALL),
         answered AS (SELECT case_id FROM runs WHERE verdict = 'correct' AND case_id IN (FROM likely)
                      GROUP BY ALL HAVING count(conclusion->>'cause') = 0 AND count(coalesce(answer, conclusion)) > 0)
    SELECT case_id AS id FROM store.cases LEFT JOIN said USING (case_id)
    WHERE tenant = $1 AND merged_into IS NULL AND case_id IN (FROM likely)
      AND coalesce(in_prose, case_id IN (FROM answered)) AND NOT ($2 AND coalesce(read, false))
    ORDER BY time, case_id"""
_LIKELY = """
    CREATE TEMP TABLE likely AS
    SELECT DISTINCT case_id FROM store.verdicts WHERE tenant = $1 AND kind != 'rating' AND cause IS NULL
       AND (seq > $2 OR case_id IN (SELECT case_id FROM store.runs WHERE tenant = $1 AND seq > $2))"""


@dataclass
class Cause:
    name: str
    confirmed: bool
    by_model: bool = False
    wordings: Counter[str] = field(default_factory=Counter)
    """Each with its number of cases."""


def _with_prose(workspace: Workspace, unread_only: bool = False, after: int = 0) -> tuple[list[str], int]:
    """The cases with a verdict in prose and news after that `seq`, oldest first; and the latest `seq` of all."""
    with workspace.store.reading() as query:
        query(_LIKELY, workspace.tenant, after)
        (top,) = query(
            "SELECT max(seq) AS seq FROM (SELECT seq FROM store.verdicts UNION ALL SELECT seq FROM store.runs)"
        )
        return [row["id"] for row in query(_PROSE, workspace.tenant, unread_only)], top["seq"] or 0


def _read(workspace: Workspace, ids: Iterable[str]) -> Iterator[tuple[Case, Verdict, Prose]]:
    for case in workspace.store.load(ids, recorded=False):
        said = [each for each in case.verdicts if each.kind == "expert" and each.source != SOURCE]
        if not said:
            run = next(r for r in reversed(case.runs) if r.verdict == "correct" and (r.conclusion or r.answer))
            said = [Verdict(kind="expert", value=run.conclusion or run.answer, time=case.labelled_at)]
        yield case, said[-1], read_prose(said[-1].value or "", case)


def vocabulary(workspace: Workspace) -> list[Cause]:
    """Confirmed causes, and proposals for every other wording; those with the most cases first."""
    stored, seen = Wordings(workspace).stored(), defaultdict(list)
    for case, _, prose in _read(workspace, _with_prose(workspace)[0]):
        if prose.wording:
            seen[prose.wording].append(seen_in(case))
    found: dict[tuple[str, bool], Cause] = {}
    for wording, name in group(seen, {each: stored[each][0] for each in seen if each in stored}).items():
        _, source, by = stored.get(wording, (name, "rule", None))
        cause = found.setdefault((name, bool(by)), Cause(name, bool(by)))
        cause.wordings[wording] = len(seen[wording])
        cause.by_model |= source == "model"
    return sorted(found.values(), key=lambda cause: (cause.confirmed, -cause.wordings.total(), cause.name))


def regroup_by_model(workspace: Workspace) -> None:
    """Have the model propose causes for the most common wordings that nobody has confirmed."""
    if not workspace.settings.model.name:
        raise SkillwayError(f"No model is set. Put one under `model.name` in {workspace.settings_file}.")
    from evolve.signatures import Group

    causes = vocabulary(workspace)
    guesses = [(wording, cause.name) for cause in causes if not cause.confirmed for wording in cause.wordings]
    asked, known = dict(guesses[:MAX_FOR_MODEL]), [cause.name for cause in causes if cause.confirmed]
    try:
        reply, _ = Model(workspace.settings.model).predict(
            Group, wordings=json.dumps(asked, ensure_ascii=False), known=json.dumps(known, ensure_ascii=False)
        )
    except ModelFailed as error:
        raise SkillwayError(f"Nothing was regrouped: {error}") from error
    named = {each: name if name in known else cause_name(name) for each, name in reply.causes.items() if each in asked}
    Wordings(workspace).put({wording: name for wording, name in named.items() if name}, "model", None)


def confirm(workspace: Workspace, causes: Mapping[str, str], by: str) -> int:
    """Give each wording its cause, or with an empty one take that back. Returns how many cases changed."""
    stored = Wordings(workspace).stored()
    named = {wording: cause.strip() for wording, cause in causes.items()}
    with workspace.state.transaction():
        for wording, cause in named.items():
            by_model = stored.get(wording, ())[:2] == (cause, "model")
            source = "model" if by_model else "person"
            Wordings(workspace).put({wording: cause or cause_name(wording)}, source, (cause and by) or None)
        for cause, count in Counter(named.values()).items():
            action = "confirmed a cause" if cause else "took back wordings"
            workspace.catalog.audit(by, action, cause or "vocabulary", None, f"{count} wordings")
    return apply(workspace)


def wordings_of(causes: list[Cause], names: Collection[str]) -> dict[str, str]:
    """The wordings that these names stand for, each with its cause. A name is a cause's, or else a wording."""
    every = {wording: cause.name for cause in causes for wording in cause.wordings}
    found: dict[str, str] = {}
    for name in names:
        if not (own := {w: cause for w, cause in every.items() if name == (cause if name in every.values() else w)}):
            raise NotFound(f"There is no cause or wording {name!r}. {suggest(name, [*every.values(), *every])}")
        found |= own
    return found


def apply(workspace: Workspace, anew: bool = False) -> int:
    """Bring cases in line with the confirmed vocabulary. While that stays the same, only new prose is read."""
    if not (stored := Wordings(workspace).stored()):
        return 0
    done = None if anew else Wordings(workspace).read_up_to(digest(stored))
    ids, latest = _with_prose(workspace, done is not None, done or 0)
    entries: list[tuple[str, Rows]] = []
    for case, said, prose in _read(workspace, ids):
        cause, _, by = stored.get(prose.wording or "", ("", "", None))
        value = {"cause": cause, **({"object": prose.object} if prose.object else {})} if by else said.value
        if case.expert != value and (by or isinstance(case.expert, dict)):
            if prose.remedy and not case.remedy:
                case.remedy = prose.remedy
            verdict = Verdict(kind="expert", value=value, source=SOURCE, author=by, time=said.time)
            entries.append((case.id, {"cases": [case_row(case)], "verdicts": [verdict_row(verdict)]}))
    with workspace.state.transaction():
        workspace.inbox.append(entries)
        Wordings(workspace).mark_read(digest(stored), latest)
    return len(entries)


def unconfirmed(workspace: Workspace) -> int:
    """How many cases' prose names a cause that nobody has confirmed. Only the latest MAX_COUNTED are read."""
    ids, _ = _with_prose(workspace, unread_only=True)
    return sum(bool(prose.wording) for _, _, prose in _read(workspace, ids[-MAX_COUNTED:]))
