"""Secrets that a Story needs and must not hold. It holds the name of an environment variable in their place.

The name says which argument of which tool the variable is for, and it is filled in nowhere else. So no Story, whoever
wrote it, can read any other variable, or carry this one to another tool.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice, product
from typing import Any

from skill_store.cases.model import digest
from skill_store.errors import SkillwayError
from skill_store.privacy.finding.finder import finder_for
from skill_store.privacy.finding.rule import SECRETS, Kind, Span, merged
from skill_store.privacy.pseudonyms import SHORT, Words, texts_in
from skill_store.settings import RedactionSettings
from skill_store.story.views import leaves
from skill_store.tools.calls import Args, Call
from skill_store.tools.guard import Refused

PREFIX = "SKILLWAY_SECRET_"
_VARIABLE = re.compile(rf"{PREFIX}[A-Z0-9_]*[A-Z0-9]")
_PLACEHOLDER = re.compile(r"\$[{A-Za-z_]")
_MOST_GUESSES = 64


def _variable(*names: str) -> str:
    def plain(name: str) -> str:
        words = re.findall(r"[A-Za-z0-9]+", name) if name.isascii() else []
        return ("_".join(words) or digest(name)[:6]).upper()

    return PREFIX + "__".join(map(plain, names))


def variables_in(value: Any) -> list[str]:
    return list(dict.fromkeys(_VARIABLE.findall(text))) if PREFIX in (text := str(value)) else []


def _changed(value: Any, path: tuple[str, ...], change: Callable[[tuple[str, ...], str], str | int]) -> Any:
    if isinstance(value, dict):
        return {key: _changed(held, (*path, key), change) for key, held in value.items()}
    if isinstance(value, list):
        return [_changed(held, (*path, str(n)), change) for n, held in enumerate(value)]
    if type(value) in (str, int) and (text := change(path, str(value))) != str(value):
        return text
    return value


def _spans(
    name: str, value: Any, pseudonyms: Collection[str], kinds: Collection[Kind], is_template: bool
) -> Callable[[str], list[Span]]:
    """For each text of an argument, where it holds a pseudonym, or one of these kinds in the clear."""
    found = finder_for(RedactionSettings()).find({name: value})
    in_fields, hidden = dict(found.in_fields.values()), Words(each for each in pseudonyms if len(each) >= SHORT)

    def spans(text: str) -> list[Span]:
        clear = [span for span in (*in_fields.get(text, ()), *found.in_texts.get(text, ())) if span.kind in kinds]
        if is_template:
            clear = [span for span in clear if not _PLACEHOLDER.search(text[span.start : span.end].replace("$$", ""))]
        return merged([*clear, *(Span(*place, Kind.TOKEN) for place in hidden.places(text))])

    return spans


def secrets_in(
    name: str,
    value: Any,
    pseudonyms: Collection[str] = (),
    kinds: Collection[Kind] = SECRETS,
    is_template: bool = False,
) -> list[str]:
    spans = _spans(name, value, pseudonyms, kinds, is_template)
    return [text[start:end] for text in texts_in(value) for start, end, _ in spans(text)]


def without_secrets(
    tool: str, name: str, value: Any, pseudonyms: Collection[str] = (), is_template: bool = False
) -> Any:
    """An argument, with the name of a variable for each pseudonym in it, and each secret that was stored in the clear.

    Raises SkillwayError where no name can stand: in a key, or in the middle of a word.
    """
    secrets = _spans(name, value, pseudonyms, SECRETS, is_template)

    def named(path: tuple[str, ...], text: str) -> str:
        spans = secrets(text)
        if any(map(secrets, path[1:])) or any(re.match(r"[A-Z0-9_]", text[span.end :]) for span in spans):
            raise SkillwayError(f"the argument {name} of {tool} holds a secret where no variable can stand for it")
        # Two commands of one tool may need different secrets, so the name takes the text's first word.
        opening = re.findall(r"[A-Za-z][\w-]+", text[: spans[0].start], re.ASCII)[:1] if spans else []
        for n, span in reversed(list(enumerate(spans, 1))):
            text = text[: span.start] + _variable(tool, *path, *opening, *[str(n)] * (n > 1)) + text[span.end :]
        return text

    return _changed(value, (name,), named)


def _filled(values: dict[str, str], _: object, text: str) -> str:
    return _VARIABLE.sub(lambda name: values[name[0]], text)


def secrets_for(call: Call) -> dict[str, str]:
    """Each variable that the call names, with its value. Raises Refused."""
    values = {}
    for name, value in call.args.items():
        for variable in variables_in(value):
            if not f"{variable}__".startswith(f"{_variable(call.tool, name)}__"):
                raise Refused(f"{variable} is not for the argument {name} of {call.tool}")
            if not os.environ.get(variable):
                raise Refused(f"{call.tool} needs a secret: set {variable} in the environment")
            values[variable] = os.environ[variable]
    return values


def with_secrets(call: Call, values: dict[str, str]) -> Call:
    return Call(call.tool, _changed(call.args, (), partial(_filled, values)), call.why) if values else call


def as_recorded(args: Args, recorded: Args, pseudonyms: Collection[str]) -> Iterator[Args]:
    """Each way to fill the variables in `args` with the secrets of a recorded call. Replay needs no environment."""
    numbers = {str(held): held for _, held in leaves(recorded) if type(held) is int}

    def fill(values: dict[str, str], _: object, text: str) -> str | int:
        return numbers.get(values.get(text, ""), _filled(values, (), text))

    held = [secret for name, value in recorded.items() for secret in secrets_in(name, value, pseudonyms, set(Kind))]
    variables = variables_in(list(args.values()))
    for guess in islice(product(dict.fromkeys(held), repeat=len(variables)), _MOST_GUESSES):
        values = dict(zip(variables, guess, strict=True))
        yield _changed(args, (), partial(fill, values))
