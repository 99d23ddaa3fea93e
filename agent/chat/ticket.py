"""All that a conversation knows. It is stored with each reply, so the conversation can be resumed."""

from typing import Any, Literal

from pydantic import BaseModel

from agent.references import Intent

Waiting = Literal[
    "description",
    "intent",
    "subject",
    "more",
    "inputs",
    "direction",
    "confirmation",
    "offer",
    "approval",
    "fix",
    "entry",
    "nothing",
]
BASICS = ("product", "feature", "description", "customer", "intent")


class Ticket(BaseModel):
    language: Literal["en", "zh"] = "en"
    product: str | None = None
    feature: str | None = None
    description: str | None = None
    customer: str | None = None
    intent: Intent | None = None
    ids: list[str] = []
    times: list[str] = []
    error_codes: list[str] = []
    versions: list[str] = []
    stack_trace: str | None = None
    inputs: dict[str, Any] = {}
    """Values for the actions' inputs, by name."""
    confirmed: list[str] = []
    """The fields that the engineer has set. Nothing but the engineer changes them."""

    waiting: Waiting | None = "description"
    leads: list[str] = []
    """What the engineer has added, and what the evidence has turned up."""
    direction: str | None = None
    oriented: bool = False
    reorientations: int = 0
    evidence_actions: int = 0
    hypotheses: list[str] = []
    found: list[str] = []
    ruled_out: list[str] = []
    understanding: str | None = None
    """A model's own summary, where there is one."""
    tried: list[str] = []
    highway_tried: str | None = None
    """The inputs that it was last tried with."""
    asked: list[str] = []
    """The subjects that were asked for. None is asked for twice."""
    looked_for: list[str] = []
    """The causes that Highway looked for, and did not find."""
    pending: str | None = None
    """The subject that is asked for, the action that lacks inputs, the candidate on offer, or the approval awaited."""
    offered: list[str] = []
    discovered: list[dict[str, Any]] = []
    """Actions that the engineer allowed for this case."""
    conclusion: dict[str, Any] | None = None
    also: list[dict[str, Any]] = []
    """The further findings that are proposed with it."""
    answer: str | None = None
    evidence: list[list[str]] = []
    """For each proposed finding of Highway's, the lines that it rests on."""
    remedy: str | None = None
    told_fix: bool = False
    can_fix: bool = False
    """Whether the skill has a fix to offer, once its conclusion is confirmed."""
    sources: list[str] = []
    rejected: list[dict[str, Any]] = []
    skill: tuple[str, str] | None = None
    """The skill and version whose conclusion is proposed."""
    closed: bool = False

    def drop_proposal(self) -> None:
        self.conclusion = self.answer = self.remedy = self.skill = None
        self.also, self.evidence, self.told_fix, self.can_fix = [], [], False, False

    def topic(self) -> str:
        return " ".join(filter(None, (self.description, *self.leads)))
