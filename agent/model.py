"""Reaching a model: DSPy for typed signatures, litellm for any provider. Both are imported at first use."""

import logging
import os
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

from skill_store.concurrency.deadline import within
from skill_store.settings import ModelSettings

RETRY_SECONDS = (0.5, 2)
"""The waits after being rate-limited."""


class ModelFailed(Exception):
    """The model gave no usable reply. What the attempt cost is in `spent`."""

    def __init__(self, message: str, spent: Spent) -> None:
        super().__init__(message)
        self.spent = spent


@dataclass(frozen=True)
class Spent:
    tokens: int = 0
    cost: float | None = None


def quiet_imports() -> None:
    """Unless told otherwise, litellm downloads a price list and reads `.env` as it is imported."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")


@cache
def _dspy() -> Any:
    quiet_imports()
    import dspy
    import litellm

    litellm.suppress_debug_info = True
    for name in ("dspy", "LiteLLM"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)  # it would pickle prompts to disk
    return dspy


class Model:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    def _lm(self, seconds: float) -> Any:
        dspy, settings = _dspy(), self.settings
        options: dict[str, Any] = {"api_base": settings.api_base} if settings.api_base else {}
        if settings.api_base and str(settings.name).startswith("openai/") and "OPENAI_API_KEY" not in os.environ:
            options["api_key"] = "none"  # a local server needs no key, but the client insists on one
        kind = type("LM", (dspy.LM,), {"supports_response_schema": True}) if settings.enforce_schema else dspy.LM
        return kind(
            settings.name,
            model_type="chat",
            engine="litellm",
            cache=False,
            num_retries=0,
            timeout=seconds,
            max_tokens=settings.max_tokens,
            **options,
        )

    def predict(self, signature: Any, seconds: float | None = None, **inputs: Any) -> tuple[Any, Spent]:
        """One typed step, within the time. Raises ModelFailed."""
        dspy = _dspy()
        seconds = min(seconds or self.settings.seconds, self.settings.seconds)
        deadline, lm = time.monotonic() + seconds, None

        def ask() -> Any:
            with dspy.context(lm=lm, adapter=dspy.JSONAdapter()):
                return dspy.Predict(signature)(**inputs)

        for wait in (*RETRY_SECONDS, None):
            try:
                lm = lm or self._lm(seconds)
                return within(deadline - time.monotonic(), ask), _spent(lm)
            except Exception as error:  # DSPy and each provider have errors of their own
                name = type(error).__name__
                if "RateLimit" not in name or wait is None or time.monotonic() + wait > deadline:
                    cause = (
                        "its reply was not in the form asked for" if "Parse" in name else f"{name}: {str(error)[:200]}"
                    )
                    raise ModelFailed(f"the model failed: {cause}", _spent(lm)) from error
                time.sleep(wait)
        raise AssertionError


def _spent(lm: Any) -> Spent:
    calls = lm.history if lm else []
    costs = [call["cost"] for call in calls if call.get("cost")]
    return Spent(
        sum((call.get("usage") or {}).get("total_tokens") or 0 for call in calls), sum(costs) if costs else None
    )
