"""Checking a call's arguments against a tool's JSON Schema."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

from skill_store.tools.calls import Args


def misfit(schema: dict[str, Any], args: Args, only_listed: bool) -> str | None:
    """Why the arguments do not fit. `only_listed` refuses unlisted ones unless the schema expressly allows them."""
    error = next(_validator(to_json(schema), only_listed).iter_errors(args), None)
    return error.message if error else None


def takes_null(schema: dict[str, Any], name: str) -> bool:
    try:
        errors = list(_validator(to_json(schema), False).iter_errors({name: None}))
    except Exception:  # the guard refuses the call for its broken schema, and says why
        return False
    return not any(list(error.path) == [name] or error.validator == "additionalProperties" for error in errors)


@lru_cache(1024)
def _validator(schema: bytes, only_listed: bool) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    rules = json.loads(schema)
    if only_listed and "properties" in rules:
        rules.setdefault("additionalProperties", False)
    extend: Any = validators.extend
    kind = extend(validators.validator_for(rules, Draft202012Validator), {"pattern": _pattern})
    rules.pop("$schema", None)  # or a `$ref` to the root would bring back the stock validator
    return kind(rules, registry=Registry())  # fetches no $ref


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _matches(pattern: str, text: str) -> bool:
    r"""JSON Schema's patterns are ECMAScript's, such as `\p{L}`, but servers written in Python publish Python's."""
    from regress import Regex, RegressError

    with suppress(RegressError):
        if Regex(pattern, "u").find(text):
            return True
    try:
        return bool(re.search(pattern, text))
    except re.error:
        return bool(Regex(pattern).find(text))
