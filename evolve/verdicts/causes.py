"""The vocabulary of causes. Prose counts in the gate only once a person has confirmed its wording's cause.

Confirming appends the conclusion as a verdict of its own, dated as the prose is, so the prose is never lost.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from agent.model import Model, ModelFailed
from evolve.verdicts.grouping import group
from evolve.verdicts.marks import seen_in
from evolve.verdicts.names import Names
from evolve.verdicts.prose import Prose, read_prose
from evolve.verdicts.wording import Wording, cause_name
from skill_store.cases.model import OUTCOME, READ_FROM_PROSE, Case, Conclusion, Verdict, digest
from skill_store.cases.rows import Rows, case_row, verdict_row
from skill_store.errors import Conflict, NotFound, SkillwayError, suggest
from skill_store.storage.wordings import Wordings
from skill_store.workspace import Workspace

MAX_SEEN = 8
"""A wording's evidence is that of its latest cases, up to this many."""
READING = "2:"
"""Opens a vocabulary's digest. Change it when the same prose comes to be read as another wording."""
MAX_FOR_MODEL = 300
MAX_COUNTED = 2000
_PROSE = f"""
    WITH said AS (SELECT case_id,
                         arg_max_null(if(value = 'null', NULL, cause IS NULL), (time, seq))
                             FILTER (source != '{READ_FROM_PROSE}') AS in_prose,
                         arg_max(source, (time, seq)) = '{READ_FROM_PROSE}' AS read
                  FROM verdicts WHERE kind = 'expert' AND case_id IN (FROM likely) GROUP BY ALL),
         answered AS (SELECT case_id FROM runs WHERE verdict = 'correct' AND case_id IN (FROM likely)
                        AND case_id NOT IN (SELECT case_id FROM verdicts WHERE source = '{OUTCOME}')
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
    maybe: list[str] = field(default_factory=list)
    """Larger causes that it may be the same as."""
    in_doubt: bool = False
    """It is confirmed only by name, and not with all the others."""
    left_out: bool = False
    """Whether a person took its confirmation back, or unticked it."""


def _with_prose(workspace: Workspace, unread_only: bool = False, after: int = 0) -> tuple[list[str], int]:
    """The cases with a verdict in prose and news after that `seq`, oldest first; and the latest `seq` of all."""
    with workspace.store.reading() as query:
        query(_LIKELY, workspace.tenant, after)
        (top,) = query(
            "SELECT max(seq) AS seq FROM (SELECT seq FROM store.verdicts UNION ALL SELECT seq FROM store.runs)"
        )
        return [row["id"] for row in query(_PROSE, workspace.tenant, unread_only)], top["seq"] or 0


@dataclass(frozen=True)
class _Read:
    case: Case
    names: Names
    said: Verdict
    prose: Prose


def _read(workspace: Workspace, ids: Iterable[str]) -> Iterator[_Read]:
    for case in workspace.store.load(ids, recorded=False):
        said = [each for each in case.verdicts if each.kind == "expert" and each.source != READ_FROM_PROSE]
        if not said or said[-1].value is None:
            run = next(r for r in reversed(case.runs) if r.verdict == "correct" and (r.conclusion or r.answer))
            said = [Verdict(kind="expert", value=run.conclusion or run.answer, time=case.labelled_at)]
        names = Names(case)
        yield _Read(case, names, said[-1], read_prose(said[-1].value or "", names))


def _wordings(workspace: Workspace) -> list[Wording]:
    """A case with several faults shows them all, so it is evidence only for a wording that has no other case."""
    found: dict[str, Wording] = {}
    mixed: dict[str, _Read] = {}
    for read in _read(workspace, _with_prose(workspace)[0][::-1]):
        for place, fault in enumerate((read.prose, *read.prose.also)):
            if fault.wording:
                wording = found.setdefault(fault.wording, Wording(fault.wording))
                wording.cases += 1
                wording.first_in += place == 0
                wording.denied.update(fault.denied)
                if read.prose.also:
                    mixed.setdefault(fault.wording, read)
                elif len(wording.seen) < MAX_SEEN:
                    wording.seen.append(seen_in(read.case, read.names))
    for text, read in mixed.items():
        found[text].seen = found[text].seen or [seen_in(read.case, read.names)]
    return list(found.values())


def vocabulary(workspace: Workspace) -> list[Cause]:
    """Confirmed causes, and proposals for every other wording; those with the most cases first."""
    _keep_confirmed(workspace)
    stored, wordings = Wordings(workspace).stored(), _wordings(workspace)
    for wording in wordings:
        wording.cause = stored[wording.text][0] if wording.text in stored else None
    found: dict[tuple[str, bool], Cause] = {}
    for each in group(wordings):
        for wording in each.wordings:
            _, source, by = stored.get(wording.text, (each.name, "rule", None))
            cause = found.setdefault((each.name, bool(by)), Cause(each.name, bool(by), False, Counter(), each.maybe))
            cause.wordings[wording.text] = wording.cases
            cause.by_model |= source == "model"
            cause.in_doubt = each.in_doubt
            cause.left_out |= source == "person" and not by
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


def confirm(workspace: Workspace, causes: Mapping[str, str], by: str, seen: Mapping[str, str] | None = None) -> int:
    """Give each wording its cause, or with an empty one take that back. Returns how many cases changed.

    `seen` has the cause that each was confirmed under when its author looked, and is empty for one that was not.
    """
    named = {wording: cause.strip() for wording, cause in causes.items()}
    with workspace.state.transaction():
        stored = Wordings(workspace).stored()
        for wording in named:
            cause, _, confirmed_by = stored.get(wording, ("", "", None))
            if seen is not None and seen[wording] != (cause if confirmed_by else ""):
                now = f"{confirmed_by} has put it under {cause}" if confirmed_by else "its confirmation was taken back"
                raise Conflict(f"{wording!r} has changed since you looked: {now}.")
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


def _keep_confirmed(workspace: Workspace) -> None:
    """Where prose is now read as another wording than the one that was confirmed, that one takes its case's cause."""
    if Wordings(workspace).read_under().startswith(READING) or not (stored := Wordings(workspace).stored()):
        return
    kept: dict[str, Counter[tuple[str, str | None]]] = defaultdict(Counter)
    ids, unread = _with_prose(workspace)[0], set(_with_prose(workspace, unread_only=True)[0])
    for read in _read(workspace, (each for each in ids if each not in unread)):
        verdict, wording = read.case.deciding_verdict, read.prose.wording
        if wording and wording not in stored and verdict and isinstance(verdict.value, dict):
            kept[wording][verdict.value["cause"], verdict.author] += 1
    with workspace.state.transaction():
        for wording, causes in kept.items():
            (cause, by), _ = causes.most_common(1)[0]
            Wordings(workspace).put({wording: cause}, "person", by)
        Wordings(workspace).mark_read(READING, 0)


def _conclusions(prose: Prose, confirmed: Mapping[str, str]) -> list[Conclusion]:
    """One for each fault whose wording is confirmed, and none unless the first's is."""
    objects: dict[str, str | None] = {}
    for fault in (prose, *prose.also) if prose.wording in confirmed else ():
        if fault.wording in confirmed:
            objects.setdefault(confirmed[str(fault.wording)], fault.object)
    return [{"cause": cause} | ({"object": named} if named else {}) for cause, named in objects.items()]


def apply(workspace: Workspace, anew: bool = False) -> int:
    """Bring cases in line with the confirmed vocabulary. While that stays the same, only new prose is read."""
    _keep_confirmed(workspace)
    if not (stored := Wordings(workspace).stored()):
        return 0
    done = None if anew else Wordings(workspace).read_up_to(READING + digest(stored))
    ids, latest = _with_prose(workspace, done is not None, done or 0)
    confirmed = {wording: cause for wording, (cause, _, by) in stored.items() if by}
    entries: list[tuple[str, Rows]] = []
    for read in _read(workspace, ids):
        case, prose = read.case, read.prose
        value, *also = _conclusions(prose, confirmed) or [read.said.value]
        by = stored[prose.wording][2] if prose.wording in stored else None
        if (case.expert, case.also_in_prose) != (value, also) and (by or isinstance(case.expert, dict)):
            if prose.remedy and not case.remedy:
                case.remedy = prose.remedy
            if also != case.also_in_prose:
                case.also_in_prose = also
            verdict = Verdict(kind="expert", value=value, source=READ_FROM_PROSE, author=by, time=read.said.time)
            entries.append((case.id, {"cases": [case_row(case)], "verdicts": [verdict_row(verdict)]}))
    with workspace.state.transaction():
        workspace.inbox.append(entries)
        Wordings(workspace).mark_read(READING + digest(stored), latest)
    return len(entries)


def unconfirmed(workspace: Workspace) -> int:
    """How many cases' prose names a cause that nobody has confirmed. Only the latest MAX_COUNTED are read."""
    ids, _ = _with_prose(workspace, unread_only=True)
    return sum(bool(read.prose.wording) for read in _read(workspace, ids[-MAX_COUNTED:]))
