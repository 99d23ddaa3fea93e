"""Reaching a model: DSPy for typed signatures, litellm for any provider. Both are imported at first use."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from skill_store.concurrency.deadline import within
from skill_store.settings import ModelSettings
from skill_store.tools.actions import Action

RETRY_SECONDS = (0.5, 2, 8)
"""The waits for a provider that is busy or out of reach, unless it says how long to wait."""


class ModelFailed(Exception):
    """The model gave no usable reply. What the attempt cost is in `spent`."""

    def __init__(self, message: str, spent: Spent) -> None:
        super().__init__(message)
        self.spent = spent


class ModelDown(ModelFailed):
    """The provider was busy or out of reach at every try. It may be back later."""


class ModelMisconfigured(ModelFailed):
    """The key, the account or the model's name is wrong, so no later call will do better."""


class RequestRefused(ModelFailed):
    """The provider, or a library on the way to it, would not take this request."""


@dataclass(frozen=True)
class Spent:
    tokens: int = 0
    cost: float | None = None


def quiet_imports() -> None:
    """Unless told otherwise, litellm downloads a price list and Anthropic's headers, and reads `.env`."""
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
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


def stand_in_key(name: str, api_base: str | None) -> dict[str, Any]:
    """A local server needs no key, but OpenAI's client insists on one. A key that is set is never replaced."""
    provider = name.partition("/")[0] if "/" in name else "openai"
    has_key = any(os.environ.get(f"{owner}_API_KEY") for owner in ("OPENAI", provider.upper()))
    return {"api_key": "none"} if api_base and provider in ("openai", "litellm_proxy") and not has_key else {}


class Model:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._native_tools = settings.native_tools

    def _lm(self, seconds: float, with_tools: bool = False) -> Any:
        dspy, settings = _dspy(), self.settings
        options: dict[str, Any] = {"api_base": settings.api_base} if settings.api_base else {}
        if "/" in str(settings.name):  # a bare name may be any provider's
            options |= stand_in_key(str(settings.name), settings.api_base)
        abilities: dict[str, Any] = {"supports_response_schema": True} if settings.enforce_schema else {}
        if with_tools:  # several providers refuse a response format beside tools, or then never call one
            abilities = {"supports_function_calling": True, "supported_params": {"tools"}}
            options |= {"allowed_openai_params": ["tools"]}
        return (type("LM", (dspy.LM,), abilities) if abilities else dspy.LM)(
            settings.name,
            model_type="chat",
            engine="litellm",
            cache=False,
            num_retries=0,
            timeout=seconds,
            max_tokens=settings.max_tokens,
            **options,
        )

    def think(self, actions: Sequence[Action], seconds: float, **inputs: str) -> tuple[Any, Spent]:
        """A round of ATV, with native tool calls if the model has them. Raises ModelFailed."""
        from agent import native_tools
        from agent.signatures import Think

        if self._native_tools is None:
            self._native_tools = native_tools.known_to_work(str(self.settings.name))
        if not (self._native_tools and native_tools.can_offer(actions)):
            return self.predict(Think, seconds, **inputs)
        deadline = time.monotonic() + seconds
        try:
            reply, spent = self.predict(native_tools.ThinkOrCall, seconds, **inputs | native_tools.offer(actions))
        except RequestRefused:  # each provider takes its own part of JSON Schema
            answer = self.predict(Think, deadline - time.monotonic(), **inputs)
            self._native_tools = False
            return answer
        return native_tools.as_thought(reply), spent

    def predict(self, signature: Any, seconds: float | None = None, **inputs: Any) -> tuple[Any, Spent]:
        """One typed step, within the time. Raises ModelFailed."""
        dspy = _dspy()
        from agent.replies import Replies

        seconds = min(seconds or self.settings.seconds, self.settings.seconds)
        deadline, lm, waits = time.monotonic() + seconds, None, list(RETRY_SECONDS)

        def ask() -> Any:
            with dspy.context(lm=lm, adapter=Replies()):
                return dspy.Predict(signature)(**inputs)

        while True:
            try:
                lm = lm or self._lm(seconds, "tool_calls" in getattr(signature, "output_fields", ()))
                reply = within(deadline - time.monotonic(), ask)
            except Exception as error:  # DSPy and each provider have errors of their own
                _refuse_if_cut_off(lm)
                if not (waits and dspy.is_retryable_lm_error(error)):
                    raise _failure(error, _spent(lm)) from error
                usual = waits.pop(0)
                wait = _retry_after(error) or usual
                if time.monotonic() + wait > deadline:
                    raise _failure(error, _spent(lm)) from error
                time.sleep(wait)
            else:
                _refuse_if_cut_off(lm)
                return reply, _spent(lm)


def _refuse_if_cut_off(lm: Any) -> None:
    """DSPy would close the open quotes and brackets, and pass half a command or answer for a whole one."""
    if not (lm and lm.history):
        return
    response = lm.history[-1]["response"]
    choices = (response.provider_data or {}).get("choices") or ()  # beside a tool call, only these keep the reason
    if "length" in (response.finish_reason, *(choice.get("finish_reason") for choice in choices)):
        raise ModelFailed("the model failed: its reply was cut off at its length; see model.max_tokens", _spent(lm))


def _retry_after(error: BaseException | None) -> float | None:
    """For some statuses DSPy misses the header, which litellm keeps on an error further down the chain."""
    while error:
        if (seconds := getattr(error, "retry_after", None)) is not None:
            return float(seconds)
        if (header := (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")).isdecimal():
            return float(header)
        error = error.__cause__
    return None


def _failure(error: Exception, spent: Spent) -> ModelFailed:
    from dspy.utils import exceptions as errors

    message = f"the model failed: {type(error).__name__}: {str(error)[:200]}"
    match error:
        case errors.AdapterParseError():
            return ModelFailed("the model failed: its reply was not in the form asked for", spent)
        case errors.LMAuthError() | errors.LMBillingError() | errors.LMUnsupportedModelError():
            return ModelMisconfigured(message, spent)
    is_down = isinstance(error, TimeoutError) or errors.is_retryable_lm_error(error)
    return (ModelDown if is_down else RequestRefused)(message, spent)


def _spent(lm: Any) -> Spent:
    calls = lm.history if lm else []
    costs = [call["cost"] for call in calls if call.get("cost")]
    return Spent(
        sum((call.get("usage") or {}).get("total_tokens") or 0 for call in calls), sum(costs) if costs else None
    )
