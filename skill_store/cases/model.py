"""The case, as it is imported, stored and exported. Fields that Skillway does not know are kept."""

import hashlib
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired, Self, TypedDict

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    model_validator,
    with_config,
)

from skill_store.text.stamps import without_stamps
from skill_store.text.times import Time

Conclusion = dict[str, Any]
Status = Literal["finished", "running", "awaiting approval", "handed over", "interrupted", "failed"]
FIX = "fix"
"""The path of a run that repairs what the run before it diagnosed."""
ON_TRUST = "trust"
"""Stands for an approval's id, where a fix ran because an operator trusts it."""
READ_FROM_PROSE = "vocabulary"
"""The source of a verdict that restates one in prose as fields."""
TAKEN_BACK = "taken back"
"""The source of a verdict that restates what stood before the last. Where nothing did, it has no value."""
OUTCOME = "outcome"
"""The source of a verdict that a run solved its ticket, which says nothing of the run's words."""
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest(value: Any) -> str:
    return hashlib.sha256(_canonical(value).encode()).hexdigest()


def _conclusion(value: Any) -> Any:
    if isinstance(value, dict):
        if not isinstance(value.get("cause"), str) or not value["cause"].strip():
            raise ValueError("needs a `cause`, as text")
        if nested := [name for name, held in value.items() if isinstance(held, dict | list)]:
            raise ValueError(f"must have flat fields, but {nested[0]!r} is nested")
        return {
            name: held.strip() if isinstance(held, str) else held for name, held in value.items() if held is not None
        }
    if not isinstance(value, str):
        raise ValueError("must be fields with a `cause`, or text")
    return value.strip() or None


Said = Annotated[Any, AfterValidator(lambda value: None if value is None else _conclusion(value))]
"""A conclusion as fields, or as free text."""
Further = Annotated[
    list[Said],
    BeforeValidator(lambda value: [value] if isinstance(value, dict | str) else value),
    AfterValidator(lambda said: [each for each in said if each]),
]
"""Conclusions beside the first. One alone need not be in a list."""
Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Name = Annotated[str, BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value)]


class Record(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, ser_json_inf_nan="constants", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {name: value for name, value in data.items() if value is not None or name == "output"}
        return data

    def data(self, **options: Any) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, **options)


@with_config(extra="allow", strict=True)
class ApprovalNote(TypedDict):
    """A request, with its call; or the decision on it, with the reason."""

    id: str
    status: Literal["pending", "approved", "refused"]
    tool: NotRequired[str]
    args: NotRequired[dict[str, Any]]
    reason: NotRequired[str | None]
    calls: NotRequired[int]
    """How many writes it allows, where that is not one."""


_LIVE_FACTS = frozenset({"approval", "writes", "refused", "instead_of", "layer", "rests_on", "asks_for"})


class Step(Record):
    """One thought, call and observation, or a later turn of the person asking."""

    tool: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    output: Any = None
    error: Any = None
    thought: str | None = None
    user: str | None = None
    time: Time | None = None
    actor: str | None = None
    tokens: int | None = None
    cost: float | None = None
    approval: ApprovalNote | None = None
    writes: StrictBool = False
    """The call was made live, as one that needs approval."""
    refused: StrictBool = False
    """The guard stopped the call, so it was never made."""
    instead_of: StrictStr | None = None
    """The tool that failed, where this call is to its fallback."""
    layer: StrictStr | None = None
    """Its action's, unless that is live data."""
    rests_on: list[StrictInt] | None = None
    """The numbers of the steps that a model's conclusion cites."""
    asks_for: list[StrictStr] | StrictStr | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _checked(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            step = validate(data)
        except ValidationError as error:
            # Another agent may mean something else by these names. Its values are kept, as any unknown field's are.
            names = _LIVE_FACTS.intersection(problem["loc"][0] for problem in error.errors() if problem["loc"])
            if not names:
                raise
            step = validate({name: value for name, value in data.items() if name not in names})
            step.__pydantic_extra__ = (step.model_extra or {}) | {name: data[name] for name in names}
        if not step.tool and (step.args or not step.model_fields_set & {"thought", "user", "actor"}):
            raise ValueError("a step needs `tool`, `thought` or `user`")
        return step

    @property
    def answered(self) -> bool:
        return not self.error and "output" in self.__pydantic_fields_set__


class Run(Record):
    id: str | None = None
    steps: list[Step] = Field(default_factory=list)
    status: Annotated[Status, Lowered] = "finished"
    conclusion: Said = None
    also: Further = Field(default_factory=list)
    answer: str | None = None
    verdict: Annotated[Literal["correct", "wrong"], Lowered] | None = None
    rating: int | None = Field(default=None, ge=1, le=5)
    path: str | None = None
    skill: str | None = None
    version: str | None = None
    trace_id: str | None = None
    asked_by: str | None = None
    first_call: str | None = None
    """A digest of the id that its log gave its first call. It tells apart two conversations that read alike."""
    logged_at: Time | None = None
    """The date of the longest log of it, where that is later than the case's."""
    sent_by: str | None = None
    """The agent's token that it came with. Any other name in it is that agent's word."""


class Verdict(Record):
    """What someone said of a case or of one of its runs. Verdicts are only ever added; the latest counts."""

    kind: Literal["expert", "run", "rating"]
    value: Any = None
    run: str | None = None
    source: str = "import"
    author: str | None = None
    time: Time | None = None
    """Absent where it dates from the case's time."""

    @model_validator(mode="after")
    def _value_fits(self) -> Self:
        if self.value is None and self.source == TAKEN_BACK:
            return self
        if self.kind == "expert":
            self.value = _conclusion(self.value)
        elif self.value not in (("correct", "wrong") if self.kind == "run" else range(1, 6)):
            raise ValueError("a run is `correct` or `wrong`, and a rating is 1 to 5")
        return self


class Case(Record):
    id: Name = Field(min_length=1, max_length=500)
    question: str
    time: Time | None = None
    inputs: dict[str, Any] = Field(default_factory=dict)
    runs: list[Run] = Field(default_factory=list)
    recorded: list[Step] = Field(default_factory=list)
    expert: Said = None
    also: Further = Field(default_factory=list)
    """Further true conclusions, where the case had several faults."""
    also_in_prose: Further = Field(default_factory=list)
    """Those that were read from its verdict in prose. They count for as long as that reading is its verdict."""
    labelled_at: Time | None = None
    remedy: str | None = None
    attributes: dict[str, Any] = Field(default_factory=dict)
    """What its source said about it, such as a ticket number. Stories do not see these."""
    verdicts: list[Verdict] = Field(default_factory=list)
    pseudonyms: list[str] = Field(default_factory=list)
    """Values in this case that redaction made. They are not redacted again, and are never evidence."""

    @property
    def truth(self) -> Conclusion | None:
        """The expert's fields, or else the conclusion of a run that was judged correct."""
        judged = (run.conclusion for run in reversed(self.runs) if run.verdict == "correct")
        return next((said for said in (self.expert, *judged) if isinstance(said, dict)), None)

    @property
    def deciding_verdict(self) -> Verdict | None:
        """The verdict that its conclusion rests on."""
        latest = {verdict.run if verdict.kind == "run" else verdict.kind: verdict for verdict in self.verdicts}
        if isinstance(self.expert, dict) or not self.truth:
            return latest.get("expert")
        return next(latest.get(run.id) for run in self.runs[::-1] if run.verdict == "correct" and run.conclusion)

    @property
    def standing_verdict(self) -> Verdict | None:
        """The one that its label rests on, or else the last that judges a run."""
        on_runs = {verdict.run: verdict for verdict in self.verdicts if verdict.kind == "run"}
        return next(
            (each for each in (self.deciding_verdict, *reversed(on_runs.values())) if each and each.value), None
        )

    def revision(self) -> str:
        """Changes with anything that a reviewer would judge."""
        runs = [run.data(include={"id", "steps", "conclusion", "answer"}) for run in self.runs]
        return digest([self.question, self.data(include={"inputs"}), runs])[:24]

    @property
    def latest(self) -> datetime | None:
        """When it was raised or labelled, whichever came last."""
        return max(filter(None, (self.time, self.labelled_at)), default=None)

    def calls(self) -> Iterator[Step]:
        return (step for run in self.runs for step in run.steps if step.tool)

    def turns(self) -> tuple[str, ...]:
        """What the person said after the question."""
        return tuple(step.user for run in self.runs for step in run.steps if step.user)

    @property
    def truths(self) -> tuple[Conclusion, ...]:
        """With any further true conclusions."""
        verdict = self.deciding_verdict if self.also_in_prose else None
        also = self.also or (self.also_in_prose if verdict and verdict.source == READ_FROM_PROSE else ())
        return (truth, *also) if (truth := self.truth) else ()

    def fingerprint(self) -> str:
        """Equal for a case and its copy: the same calls and outputs, in any order, whatever their times and ids."""
        steps = [step for step in self.calls() if step.answered] or self.recorded
        asked = f"{self.question} {_canonical(self.inputs)} {_canonical(self.truth)}"
        texts = (without_stamps(_canonical([step.tool, step.args, step.output]), asked) for step in steps)
        return digest(sorted(set(texts)) or self.question)[:24]


def agrees(conclusion: Conclusion, truth: Conclusion) -> bool:
    """To agree is to match every field that the expert gave."""
    return all(name in conclusion and str(conclusion[name]) == str(value) for name, value in truth.items())
