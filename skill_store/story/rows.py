"""Choosing rows from a list."""

from typing import Any

from skill_store.story.expressions import Scope, Unknown, evaluate, holds
from skill_store.story.expressions.values import equal, extreme
from skill_store.story.language import AnyOf, EachOf, NoneOf, Pick
from skill_store.story.scope import WithRow
from skill_store.story.views import Partial


def rows_of(step: Pick | NoneOf | AnyOf | EachOf, scope: Scope) -> list[Any]:
    if not isinstance(rows := evaluate(step.rows, scope), list):
        raise Unknown(f"{step.rows}: is not a list")
    return rows


def any_fits(step: AnyOf, scope: Scope) -> bool:
    """One row that fits is enough, though others are unknown."""
    rows, unknown = rows_of(step, scope), None
    for row in rows:
        try:
            if not step.where or holds(step.where, WithRow(scope, row)):
                return True
        except Unknown as error:
            unknown = unknown or error
    if unknown or isinstance(rows, Partial):
        raise unknown or Unknown(f"{step.rows}: the listing is not whole")
    return False


def matching(step: Pick | NoneOf, scope: Scope) -> list[Any]:
    """The rows that meet the step's condition and, if it ranks them, share the top place."""
    rows = listed = rows_of(step, scope)
    if step.where:
        rows = [row for row in rows if holds(step.where, WithRow(scope, row))]
    is_first = isinstance(step, Pick) and step.mode == "first_of" and not (step.largest or step.smallest)
    if isinstance(listed, Partial) and not (rows and (is_first or isinstance(step, NoneOf))):
        raise Unknown(f"{step.rows}: the listing is not whole")
    if rows and isinstance(step, Pick) and (by := step.largest or step.smallest):
        ranks = [evaluate(by, WithRow(scope, row)) for row in rows]
        try:
            top = extreme(bool(step.largest), ranks)
            rows = [row for row, rank in zip(rows, ranks, strict=True) if equal(rank, top)]
        except ValueError as error:
            raise Unknown(f"{by}: gives values that cannot be ordered") from error
    return rows


def chosen(step: Pick, rows: list[Any]) -> Any:
    if step.mode == "one_of" and len(rows) > 1:
        raise Unknown(f"{len(rows)} rows of {step.rows} fit, where one was expected")
    return rows[-1 if step.mode == "last_of" else 0]
