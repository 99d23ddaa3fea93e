"""The workspace's settings.yaml. Every setting has a default, so the file may be absent."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from skill_store.errors import SkillwayError, explain
from skill_store.text.files import Located, read_text, read_yaml


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class GateSettings(Section):
    window_days: float = Field(7, gt=0, le=3650, description="The gate replays the cases of this many days.")
    threshold: float = Field(0.9, ge=0.5, lt=1, description="Agreement must be strictly above this.")
    minimum: int = Field(5, ge=1, description="A draft must answer at least this many unseen cases.")
    require_lower_bound: bool = Field(False, description="The 95% interval's lower end must clear the threshold too.")
    hold_merges: bool = Field(False, description="A draft that passes waits for `skills approve`.")


class HighwaySettings(Section):
    min_confidence: float = Field(0.75, ge=0, le=1, description="A branch with less confidence hands over.")


class FixSettings(Section):
    fresh_seconds: float = Field(
        60, ge=0, description="After a longer wait, all is read again before a write, and not only its finding."
    )
    check_each: bool = Field(
        False, description="Read a ticket's goal, and look again, after each fix and not each round. It costs calls."
    )
    expire_days: float = Field(7, gt=0, le=3650, description="A proposed fix that nobody decides lapses after this.")
    settle_seconds: float = Field(
        0, ge=0, le=120, description="If the goal fails just after a fix, wait this long and read it once more."
    )


class RedactionSettings(Section):
    keys: list[str] = Field([], description="More field names whose values are secret or personal.")
    patterns: list[str] = Field([], description="More regular expressions (RE2) for such values.")


class Limits(Section):
    call_seconds: float = Field(30, gt=0, description="One tool call may take this long.")
    case_seconds: float = Field(300, gt=0, description="One run may take this long, not counting waits for people.")
    steps: int = Field(30, ge=1, description="Tool calls in one run.")
    rounds: int = Field(6, ge=1, description="ATV's rounds of thought, action and observation.")
    tokens: int = Field(100_000, ge=1, description="Model tokens in one run.")
    failures: int = Field(
        3, ge=1, description="Failed calls or unusable model replies in a row, not counting lazy reads or guesses."
    )
    shadow_calls: int = Field(5, ge=0, description="Further reads that waiting drafts may make on one case.")


class ModelSettings(Section):
    name: str | None = Field(
        None, description="A litellm model, such as `openai/gpt-5`. Keys come from the environment."
    )
    api_base: str | None = Field(None, description="The address of a local or other compatible server.")
    seconds: float = Field(60, gt=0, description="One model call may take this long.")
    max_tokens: int | None = Field(None, ge=1, description="The length of one reply.")
    enforce_schema: bool = Field(
        False, description="Send a JSON schema though litellm does not know that the server takes one."
    )
    native_tools: bool | None = Field(
        None, description="Whether ATV uses native tool calls. Default: where litellm knows that the model has them."
    )
    min_confidence: float = Field(
        0.5, ge=0, le=1, description="Under this, ATV changes approach, and does not conclude."
    )


class KnowledgeSettings(Section):
    embeddings: str | None = Field(
        None, description="A litellm embedding model, or `local/` and an ONNX model's name or folder."
    )
    api_base: str | None = Field(None, description="The address of a compatible server for that model.")
    min_confidence: float = Field(
        0.6, ge=0, le=1, description="Under this a search has failed, and the agent asks for more."
    )
    tokens: int = Field(1200, ge=50, description="The passages of one search are loaded within this budget.")


class ToolSettings(Section):
    mcp: str | None = Field(None, description="A file with an `mcpServers` map, relative to the workspace.")
    python: list[str] = Field([], description="Python files whose public functions are tools.")


class AlertSettings(Section):
    webhook: str | None = Field(None, pattern="^https?://", description="Alerts and approval requests are posted here.")
    webhook_decides: bool = Field(False, description="The webhook's reply may approve or refuse a call.")


class RetentionSettings(Section):
    days: float | None = Field(None, ge=1, le=36500, description="Each night forgets the cases older than this.")


class WorkerSettings(Section):
    cores: int | None = Field(
        None, ge=1, le=1024, description="Processes for a long import, replay or night. Default: one for each core."
    )


class Settings(Section):
    gate: GateSettings = Field(default_factory=GateSettings)
    highway: HighwaySettings = Field(default_factory=HighwaySettings)
    fixes: FixSettings = Field(default_factory=FixSettings)
    limits: Limits = Field(default_factory=Limits)
    model: ModelSettings = Field(default_factory=ModelSettings)
    knowledge: KnowledgeSettings = Field(default_factory=KnowledgeSettings)
    tools: ToolSettings = Field(default_factory=ToolSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    redaction: RedactionSettings = Field(default_factory=RedactionSettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)
    workers: WorkerSettings = Field(default_factory=WorkerSettings)

    @classmethod
    def read(cls, path: Path) -> Self:
        data = (read_yaml(read_text(path), path) if path.exists() else None) or {}
        try:
            return cls.model_validate(
                {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data
            )
        except ValidationError as error:
            line = 0
            for key in error.errors()[0]["loc"]:
                if isinstance(data, Located) and key in data:
                    line, data = data.lines[str(key)], data[str(key)]
            raise SkillwayError(f"{path}:{line + 1}: {explain(error)}") from error
