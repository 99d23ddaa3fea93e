"""From YAML to a Story. Every mistake is found here, before anything runs, and is named with its line and fix."""

import re
from collections.abc import Collection
from typing import Any, NoReturn

from skill_store.errors import SkillwayError, suggest
from skill_store.story import expressions, views
from skill_store.story.expressions import quoted, variables
from skill_store.story.language import (
    GIVEN,
    PICKS,
    RESERVED,
    Assert,
    CallStep,
    Conclude,
    HandOver,
    If,
    NoneOf,
    Pick,
    Step,
    Steps,
    Story,
    Value,
)
from skill_store.text.files import Located, read_yaml
from skill_store.tools.actions import Actions

MAX_STEPS = 2000
MAX_MESSAGE = 700
_ENDINGS = ("conclude", "hand_over")
_BRANCHING = ("then", "else", *_ENDINGS)


def parse_story(text: str, source: object = "story", first_line: int = 1, actions: Actions | None = None) -> Story:
    """With `actions`, calls are checked against the registered tools too."""
    return _Parser(source, first_line, actions).story(read_yaml(text, source, first_line))


class _Parser:
    def __init__(self, source: object, first_line: int, actions: Actions | None) -> None:
        self.source, self.first_line = source, first_line
        self.known = actions.by_tool if actions else {}
        self.count = 0
        self.in_trigger = False

    def fail(self, at: Any, key: str | None, problem: str) -> NoReturn:
        line = at.lines.get(key or "", at.line) if isinstance(at, Located) else 0
        if len(problem) > MAX_MESSAGE:  # it quotes a very long expression
            problem = f"{problem[: MAX_MESSAGE // 2]}…{problem[-MAX_MESSAGE // 2 :]}"
        raise SkillwayError(f"{self.source}:{self.first_line + line}: {problem}")

    def only(self, mapping: Located, allowed: Collection[str], hint: str = "") -> None:
        for key in mapping:
            if key not in allowed:
                self.fail(mapping, key, f"{key!r} does not belong here. {hint or suggest(key, allowed)}")

    def story(self, data: Any) -> Story:
        if not isinstance(data, Located) or "steps" not in data:
            self.fail(data, None, "a Story needs `steps:`, with a list of steps under it.")
        self.only(data, ("about", "needs", "from_question", "trigger", "steps"))
        needs, patterns = self.words(data, "needs"), self.mapping(data, "from_question")
        for name in needs:
            self.name(data, "needs", name, set())
        for name, pattern in patterns.items():
            if name not in needs:
                self.fail(patterns, name, f"{name!r} is not an input. Add it to `needs:`.")
            try:
                views.regex(str(pattern))
            except ValueError as error:
                self.fail(patterns, name, f"{error}. Write it in RE2 syntax, inside single quotes.")
        scope = {*GIVEN, *needs}
        self.in_trigger = True
        trigger = self.steps(data, "trigger", scope) if "trigger" in data else ()
        self.in_trigger = False
        steps = self.steps(data, "steps", scope)
        return Story(steps, trigger, needs, {k: str(v) for k, v in patterns.items()}, self.words(data, "about"))

    def words(self, at: Located, key: str) -> tuple[str, ...]:
        words = at.get(key) or []
        words = [words] if isinstance(words, str) else words
        if not isinstance(words, list) or not all(isinstance(word, str | int) and str(word).strip() for word in words):
            self.fail(at, key, f"`{key}` takes a list of words, like `{key}: [first, second]`.")
        return tuple(map(str, words))

    def mapping(self, at: Located, key: str) -> dict[str, Any]:
        if not isinstance(held := at.get(key) or {}, dict):
            self.fail(at, key, f"`{key}` takes fields, like `{key}: {{name: value}}`.")
        return held

    def name(self, at: Located, key: str, name: str, scope: set[str]) -> str:
        if name in RESERVED or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            self.fail(at, key, f"{name!r} cannot name a variable. Use letters, digits and _, and no reserved word.")
        if name in scope:
            self.fail(at, key, f"{name!r} is already a variable. Give this step another name.")
        return name

    def steps(self, at: Located, key: str, scope: set[str]) -> Steps:
        """Adds the names that the steps define to `scope`."""
        if (
            not isinstance(at[key], list)
            or not at[key]
            or not all(isinstance(item, Located) and item for item in at[key])
        ):
            self.fail(at, key, f"`{key}` takes a list of steps, each like `- name: {{call: Tool}}` or `- if: ...`.")
        steps: list[Step] = []
        for item in at[key]:
            if steps and isinstance(steps[-1], Conclude | HandOver):
                self.fail(
                    item, None, "this step can never run, as the one before it ends the Story. Move or remove it."
                )
            self.count += 1
            if self.count > MAX_STEPS:
                self.fail(item, None, f"a Story may have {MAX_STEPS} steps. Split it by symptom.")
            if self.in_trigger and (ending := next((k for k in ("if", *_BRANCHING) if k in item), None)):
                self.fail(item, ending, f"a trigger cannot hold `{ending}`. Move this step under `steps:`.")
            steps.append(self.step(item, scope))
        return tuple(steps)

    def step(self, item: Located, scope: set[str]) -> Step:
        if "if" in item:
            self.only(item, ("if", *_BRANCHING))
            condition = self.expression(item, "if", scope, condition=True)
            then, otherwise = self.branching(item, scope, scope)
            return If(condition, then or self.fail(item, "if", "add `conclude:`, `hand_over:` or `then:`."), otherwise)
        if "assert" in item:
            self.only(item, ("assert",))
            return Assert(self.expression(item, "assert", scope, condition=True))
        if "none_of" in item:
            self.only(item, ("none_of", "where"))
            return NoneOf(self.expression(item, "none_of", scope), self.of_row(item, "where", scope))
        key = next(iter(item))
        if key in _ENDINGS:
            self.only(item, (key,))
            return self.ending(item, key, scope)
        body = item[key]
        kinds = ("call", "value", *PICKS)
        if not isinstance(body, Located) or not (kind := next((kind for kind in kinds if kind in body), None)):
            if key in kinds:
                self.fail(item, key, f"give this step a name, like `- result: {{{key}: ...}}`.")
            if isinstance(body, Located) and body and "cause" not in body:
                self.fail(body, None, f"{key!r} does nothing. {suggest(next(iter(body)), kinds)}")
            self.fail(item, key, f"{key!r} is not a step. {suggest(key, ('if', 'assert', 'none_of', *_ENDINGS))}")
        step = self.named(item, self.name(item, key, key, scope), kind, scope)
        if not (isinstance(step, Pick) and step.then):
            scope.add(key)
        return step

    def named(self, item: Located, name: str, kind: str, scope: set[str]) -> Step:
        body = item[name]
        self.only(item, (name, *_BRANCHING) if kind in PICKS else (name,), "Start each step with `- `.")
        if kind == "call":
            return self.call(name, body, scope)
        if kind == "value":
            self.only(body, ("value",))
            return Value(name, self.expression(body, "value", scope))
        self.only(body, (kind, "where", "largest" if "largest" in body else "smallest"))
        then, otherwise = self.branching(item, scope | {name}, scope)
        if otherwise and not then:
            self.fail(item, "else", "`else` needs `then:` or `conclude:` before it.")
        where, largest, smallest = (self.of_row(body, key, scope) for key in ("where", "largest", "smallest"))
        return Pick(name, kind, self.expression(body, kind, scope), where, largest, smallest, then or None, otherwise)

    def call(self, name: str, body: Located, scope: set[str]) -> CallStep:
        self.only(body, ("call", "args", "or_args"), "A call's arguments go under `args:`.")
        tool, args, others = body["call"], self.mapping(body, "args"), body.get("or_args") or []
        if not isinstance(tool, str) or not tool:
            self.fail(body, "call", "`call` takes the name of a tool.")
        if not isinstance(others, list) or not all(isinstance(other, dict) for other in others):
            self.fail(body, "or_args", "`or_args` takes a list of changes to `args`, like `[{wide: true}]`.")
        self.template(body, "args", scope)
        self.template(body, "or_args", scope)
        if self.known:
            if not (action := self.known.get(tool)):
                self.fail(body, "call", f"{tool!r} is not in the action catalog. {suggest(tool, self.known)}")
            required, takes = action.input_schema.get("required"), action.input_schema.get("properties")
            if isinstance(required, list) and (missing := [key for key in required if str(key) not in args]):
                self.fail(body, "call", f"{tool} needs the argument {missing[0]!r}. Add it under `args:`.")
            if takes and isinstance(takes, dict) and not action.input_schema.get("additionalProperties"):
                self.only(args, takes) if isinstance(args, Located) else None
            if (
                self.in_trigger
                and action.effect == "write"
                and action.as_read(expressions.sample(_plain(args))) is None
            ):
                self.fail(body, "call", f"{tool} writes, and a trigger may only read. Move it under `steps:`.")
        return CallStep(name, tool, _plain(args), tuple(map(_plain, others)))

    def branching(self, item: Located, inside: set[str], outside: set[str]) -> tuple[Steps, Steps]:
        given = [key for key in ("then", *_ENDINGS) if key in item]
        if len(given) > 1:
            self.fail(item, given[1], f"`{given[0]}` and `{given[1]}` cannot both follow. Keep one.")
        then: Steps = ()
        if given:
            then = self.steps(item, "then", set(inside)) if "then" in item else (self.ending(item, given[0], inside),)
        return then, self.steps(item, "else", set(outside)) if "else" in item else ()

    def ending(self, item: Located, key: str, scope: set[str]) -> Step:
        if key == "hand_over":
            return HandOver(str(item[key] or "no reason was given"))
        fields = item[key]
        if not isinstance(fields, dict) or not isinstance(fields.get("cause"), str):
            self.fail(item, key, "a conclusion needs a cause, like `conclude: {cause: disk_full}`.")
        if any(isinstance(held, dict | list) or held is None for held in fields.values()):
            self.fail(item, key, "each field of a conclusion takes one plain value. Quote a value that holds ${...}.")
        self.template(item, key, scope)
        return Conclude(dict(fields))

    def of_row(self, at: Located, key: str, scope: set[str]) -> str | None:
        return self.expression(at, key, scope | {"row"}, condition=key == "where") if key in at else None

    def expression(self, at: Located, key: str, scope: set[str], condition: bool = False) -> str:
        if at[key] is None or isinstance(at[key], dict | list):
            self.fail(at, key, f"`{key}` takes an expression. Put single quotes around it.")
        text = at[key].strip() if isinstance(at[key], str) else quoted(at[key])
        self.check(at, key, text, scope)
        if condition and not expressions.parse(text).is_condition:
            self.fail(at, key, f"`{text}` is never true or false. Compare it with something, using == or >.")
        return str(text)

    def template(self, at: Located, key: str, scope: set[str]) -> None:
        try:
            found = list(expressions.expressions_in(at.get(key)))
        except ValueError as error:
            self.fail(at, key, f"{error}. Close it, or write $$ for a dollar sign.")
        for text in found:
            self.check(at, key, text, scope)

    def check(self, at: Located, key: str, text: str, scope: set[str]) -> None:
        try:
            expressions.parse(text)
        except expressions.NoSuchFunction as error:
            self.fail(at, key, f"{error}. {suggest(error.name, error.known)}")
        except ValueError as error:
            fix = "Write == to compare, && || ! for and, or, not, double quotes around text, and no $ before a name."
            self.fail(at, key, f"cannot read `{text}`: {error}. {fix}")
        for name in variables(text):
            if name not in scope:
                self.fail(at, key, f"{name!r} is not an input or an earlier step. {suggest(name, scope)}")


def _plain(value: Any) -> Any:
    return expressions.map_strings(value, str)
