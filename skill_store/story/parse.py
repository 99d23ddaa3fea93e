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
    Advice,
    Alternative,
    AnyOf,
    Assert,
    CallStep,
    Conclude,
    EachOf,
    Find,
    Fix,
    Goal,
    HandOver,
    If,
    NoneOf,
    Pick,
    Read,
    Search,
    Step,
    Steps,
    StopIfFound,
    Story,
    Value,
    Write,
    ends,
    uses,
)
from skill_store.story.steps import AT_MOST
from skill_store.text.files import Located, read_yaml
from skill_store.tools.actions import Actions

MAX_STEPS = 2000
MAX_MESSAGE = 700
MAX_NESTING = 40
MAX_ROWS = 200
"""That one `each_of`, with those around it, may look at."""
MAX_ALTERNATIVES = 50
MAX_WRITES = 10
MAX_CHAIN = 12
"""Reads that each need the one before."""
_ENDINGS = ("conclude", "find", "hand_over", "hand_over_later")
_KINDS = ("call", "read", "value", "each_of", *PICKS)
_BESIDE = ("advice", "fix", "goal", "needs_person")
"""What may stand beside a `find` or `conclude`."""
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
        self.nesting, self.rows = 0, 1
        self.chains: dict[str, int] = {}
        self.readings: set[str] = set()
        """The names whose values a new read can change."""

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
        self.only(data, ("about", "needs", "from_question", "known", "goals", "trigger", "steps"))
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
        known = {name: self.words(data["known"], name) for name in self.mapping(data, "known")}
        for name in known.keys() - needs:
            self.fail(data["known"], name, f"{name!r} is not an input. Add it to `needs:`.")
        scope = {*GIVEN, *needs}
        self.in_trigger = True
        trigger = self.steps(data, "trigger", scope) if "trigger" in data else ()
        self.in_trigger = False
        steps = self.steps(data, "steps", scope)
        goals = self.goals(data, {*GIVEN, *needs}, (*trigger, *steps))
        patterns = {name: str(pattern) for name, pattern in patterns.items()}
        return Story(steps, trigger, needs, patterns, self.words(data, "about"), known, goals)

    def goals(self, data: Located, given: set[str], steps: Steps) -> tuple[Goal, ...]:
        listed = data.get("goals") or []
        if not isinstance(listed, list) or not all(isinstance(each, Located) and "goal" in each for each in listed):
            self.fail(data, "goals", "`goals` takes a list, like `goals: [{goal: probe.ok}]`.")
        scope = set(given)
        for step in steps:  # a goal is also read when the diagnosis stopped early, so it cannot rest on a picked row
            if isinstance(step, CallStep | Value) and scope.issuperset(uses(step)):
                scope.add(step.name)
        goals = []
        for each in listed:
            self.only(each, ("when", "goal"))
            when = self.expression(each, "when", given, condition=True) if "when" in each else None
            goals.append(Goal(self.goal(each, scope), when))
        return tuple(goals)

    def goal(self, at: Located, scope: set[str]) -> str:
        condition = self.expression(at, "goal", scope, condition=True)
        if self.readings.isdisjoint(variables(condition)):
            self.fail(at, "goal", "no fix can change this goal. Make it look at a `read`, like `goal: probe.ok`.")
        return condition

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
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(at, key, f"steps may nest {MAX_NESTING} deep. Join conditions with &&.")
        steps: list[Step] = []
        for item in at[key]:
            if steps and ends(steps[-1]):
                self.fail(
                    item, None, "this step can never run, as the one before it ends the Story. Move or remove it."
                )
            self.count += 1
            if self.count > MAX_STEPS:
                self.fail(item, None, f"a Story may have {MAX_STEPS} steps. Split it by symptom.")
            if (
                self.in_trigger
                and not _names_step(item)
                and (ending := next((k for k in ("if", *_BRANCHING) if k in item), None))
            ):
                self.fail(item, ending, f"a trigger cannot hold `{ending}`. Move this step under `steps:`.")
            steps.append(self.step(item, scope))
        self.nesting -= 1
        return tuple(steps)

    def step(self, item: Located, scope: set[str]) -> Step:
        if "if" in item:
            self.only(item, ("if", "check", *_BESIDE, *_BRANCHING))
            condition = self.expression(item, "if", scope, condition=True)
            then, otherwise = self.branching(item, scope, scope)
            if not then:
                self.fail(item, "if", "add `find:`, `conclude:`, `hand_over:` or `then:`.")
            check = self.expression(item, "check", scope, condition=True) if "check" in item else None
            return If(condition, then, otherwise, check)
        if isinstance(item.get("stop"), str):
            if item != {"stop": "if found"} or self.in_trigger:
                self.fail(item, "stop", "write `- stop: if found` as a step of its own, under `steps:`.")
            return StopIfFound()
        if "assert" in item:
            self.only(item, ("assert",))
            return Assert(self.expression(item, "assert", scope, condition=True))
        if "none_of" in item:
            self.only(item, ("none_of", "where"))
            return NoneOf(self.expression(item, "none_of", scope), self.of_row(item, "where", scope))
        if "any_of" in item and not _names_step(item):
            self.only(item, ("any_of", "where"))
            return AnyOf(self.expression(item, "any_of", scope), self.of_row(item, "where", scope))
        key = next(iter(item))
        if key in _ENDINGS and not (key == "find" and _names_step(item)):
            self.only(item, (key, *_BESIDE))
            return self.ending(item, key, scope)
        body = item[key]
        if not isinstance(body, Located) or not (kind := next((kind for kind in _KINDS if kind in body), None)):
            if key in _KINDS:
                self.fail(item, key, f"give this step a name, like `- result: {{{key}: ...}}`.")
            if isinstance(body, Located) and body and "cause" not in body:
                self.fail(body, None, f"{key!r} does nothing. {suggest(next(iter(body)), _KINDS)}")
            self.fail(
                item, key, f"{key!r} is not a step. {suggest(key, ('if', 'assert', 'none_of', 'any_of', *_ENDINGS))}"
            )
        step = self.named(item, self.name(item, key, key, scope), kind, scope)
        self.readings.discard(key)
        if isinstance(step, CallStep) or (isinstance(step, Value) and not self.readings.isdisjoint(uses(step))):
            self.readings.add(key)
        if not (isinstance(step, Pick | EachOf) and step.then):
            scope.add(key)
        return step

    def named(self, item: Located, name: str, kind: str, scope: set[str]) -> Step:
        body = item[name]
        self.chains[name] = 0
        if kind == "each_of":
            return self.each_of(item, name, scope)
        self.only(item, (name, *_BRANCHING, *_BESIDE) if kind in PICKS else (name,), "Start each step with `- `.")
        if kind in ("call", "read"):
            return self.call(name, kind, body, scope)
        if kind == "value":
            self.only(body, ("value",))
            return Value(name, self.expression(body, "value", scope))
        self.only(body, (kind, "where", "largest" if "largest" in body else "smallest"))
        then, otherwise = self.branching(item, scope | {name}, scope) if len(item) > 1 else ((), ())
        if otherwise and not then:
            self.fail(item, "else", "`else` needs `then:` or `conclude:` before it.")
        where, largest, smallest = (self.of_row(body, key, scope) for key in ("where", "largest", "smallest"))
        return Pick(name, kind, self.expression(body, kind, scope), where, largest, smallest, then or None, otherwise)

    def each_of(self, item: Located, name: str, scope: set[str]) -> EachOf:
        body = item[name]
        self.only(item, (name, "then", *_ENDINGS, *_BESIDE), "Put the steps for each row under `then:`.")
        self.only(body, ("each_of", "where", "at_most"))
        if type(at_most := body.get("at_most", AT_MOST)) is not int or at_most < 1:
            self.fail(body, "at_most", "`at_most` takes a whole number of rows, like `at_most: 5`.")
        if self.rows * at_most > MAX_ROWS:
            self.fail(body, "at_most", f"a step may run for {MAX_ROWS} rows in all. Lower `at_most`.")
        rows, where = self.expression(body, "each_of", scope), self.of_row(body, "where", scope)
        self.rows *= at_most
        then, _ = self.branching(item, scope | {name}, scope)
        self.rows //= at_most
        return EachOf(
            name, rows, then or self.fail(item, name, "add `then:`, with the steps for each row."), where, at_most
        )

    def call(self, name: str, kind: str, body: Located, scope: set[str]) -> CallStep:
        searching = ("for", "until") if kind == "read" else ()
        self.only(body, (kind, "args", "or_args", "or", *searching), "A call's arguments go under `args:`.")
        if search := self.search(name, body, scope):
            scope = scope | {"row"}
        first, changes, others = self.one_call(kind, body, scope), body.get("or_args") or [], body.get("or") or []
        if not isinstance(changes, list) or not all(isinstance(change, dict) for change in changes):
            self.fail(body, "or_args", "`or_args` takes a list of changes to `args`, like `[{wide: true}]`.")
        self.template(body, "or_args", scope)
        if not isinstance(others, list) or not all(isinstance(other, Located) and kind in other for other in others):
            self.fail(body, "or", f"`or` takes a list of calls, like `[{{{kind}: other_tool, args: {{id: $id}}}}]`.")
        if len(others) > MAX_ALTERNATIVES:
            self.fail(body, "or", f"`or` may list {MAX_ALTERNATIVES} calls. Keep those that are made most often.")
        for other in others:
            self.only(other, (kind, "args"), "A call's arguments go under `args:`.")
        alternatives = tuple(self.one_call(kind, other, scope) for other in others)
        fields = name, first.tool, first.args, tuple(map(_plain, changes)), alternatives
        step = Read(*fields, search) if kind == "read" else CallStep(*fields)
        if kind == "read":
            self.chains[name] = 1 + max((self.chains.get(used, 0) for used in uses(step)), default=0)
            if self.chains[name] > MAX_CHAIN:
                self.fail(body, kind, f"at most {MAX_CHAIN} reads may each need the one before. Make one a `call`.")
        return step

    def search(self, name: str, body: Located, scope: set[str]) -> Search | None:
        if ("for" in body) != ("until" in body):
            self.fail(body, None, "`for` and `until` go together: the rows to try, and what the right output shows.")
        if "for" not in body:
            return None
        until = self.expression(body, "until", scope | {"row", name}, condition=True)
        return Search(self.expression(body, "for", scope), until)

    def one_call(self, kind: str, body: Located, scope: set[str]) -> Alternative:
        tool, args = body[kind], self.mapping(body, "args")
        if not isinstance(tool, str) or not tool:
            self.fail(body, kind, f"`{kind}` takes the name of a tool.")
        self.template(body, "args", scope)
        if self.known:
            if not (action := self.known.get(tool)):
                self.fail(body, kind, f"{tool!r} is not in the action catalog. {suggest(tool, self.known)}")
            required, takes = action.input_schema.get("required"), action.input_schema.get("properties")
            if isinstance(required, list) and (missing := [key for key in required if str(key) not in args]):
                self.fail(body, kind, f"{tool} needs the argument {missing[0]!r}. Add it under `args:`.")
            if takes and isinstance(takes, dict) and not action.input_schema.get("additionalProperties"):
                self.only(args, takes) if isinstance(args, Located) else None
            if action.as_read(expressions.sample(_plain(args))) is None:
                if kind == "read":
                    fix = "Use `call:`, or if it only reads, say so with `skillway tools confirm`."
                    self.fail(body, kind, f"this call of {tool} is not confirmed as a read. {fix}")
                if self.in_trigger and action.effect == "write":
                    self.fail(body, kind, f"{tool} writes, and a trigger may only read. Move it under `steps:`.")
        return Alternative(tool, _plain(args))

    def branching(self, item: Located, inside: set[str], outside: set[str]) -> tuple[Steps, Steps]:
        given = [key for key in ("then", *_ENDINGS) if key in item]
        if len(given) > 1:
            self.fail(item, given[1], f"`{given[0]}` and `{given[1]}` cannot both follow. Keep one.")
        if (beside := _beside(item)) and given[:1] in ([], ["then"]):
            self.fail(item, beside[0], f"`{beside[0]}` goes beside the `find` or `conclude` that it is for.")
        then: Steps = ()
        if given:
            then = self.steps(item, "then", set(inside)) if "then" in item else (self.ending(item, given[0], inside),)
        return then, self.steps(item, "else", set(outside)) if "else" in item else ()

    def ending(self, item: Located, key: str, scope: set[str]) -> Step:
        if key.startswith("hand_over"):
            if beside := _beside(item):
                self.fail(item, beside[0], f"`{beside[0]}` goes beside a `find` or `conclude`. Put it in the reason.")
            return HandOver(str(item[key] or "no reason was given"), later=key != "hand_over")
        fields = item[key]
        if not isinstance(fields, dict) or not isinstance(fields.get("cause"), str):
            self.fail(item, key, f"a conclusion needs a cause, like `{key}: {{cause: disk_full}}`.")
        if any(isinstance(held, dict | list) or held is None for held in fields.values()):
            self.fail(item, key, "each field of a conclusion takes one plain value. Quote a value that holds ${...}.")
        self.template(item, key, scope)
        beside = _beside(item)
        if "needs_person" in beside and ("fix" in beside or not isinstance(item["needs_person"], str)):
            self.fail(item, "needs_person", "`needs_person` takes the reason in words, and stands in place of a `fix`.")
        if "goal" in beside and "fix" not in beside:
            self.fail(item, "goal", "`goal` says when a fix has worked. Add the `fix`, or remove it.")
        return (Find if key == "find" else Conclude)(
            dict(fields),
            self.advice(item, scope) if "advice" in beside else None,
            self.fix(item, scope) if "fix" in beside else None,
            item["needs_person"] if "needs_person" in beside else None,
        )

    def fix(self, item: Located, scope: set[str]) -> Fix:
        calls = item["fix"] if isinstance(item["fix"], list) else [item["fix"]]
        if not 0 < len(calls) <= MAX_WRITES or not all(isinstance(call, Located) and "call" in call for call in calls):
            example = "`fix: {call: restart, args: {name: $service}}`"
            self.fail(item, "fix", f"`fix` takes a call, like {example}, or a list of up to {MAX_WRITES} calls.")
        writes = []
        for call in calls:
            self.only(call, ("call", "args"), "A call's arguments go under `args:`.")
            checked = self.one_call("call", call, scope)
            writes.append(Write(checked.tool, checked.args))
        return Fix(tuple(writes), self.goal(item, scope) if "goal" in _beside(item) else None)

    def advice(self, item: Located, scope: set[str]) -> Advice | None:
        if not isinstance(advice := self.mapping(item, "advice"), Located):
            return None
        self.only(advice, ("section", "show", "fix"))
        for name in (show := self.words(advice, "show")):
            if name not in scope:
                self.fail(advice, "show", f"{name!r} is not an earlier step. {suggest(name, scope)}")
        self.template(advice, "fix", scope)
        return Advice(str(advice["section"]) if advice.get("section") else None, show, self.words(advice, "fix"))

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


def _names_step(item: Located) -> bool:
    """`find` and `any_of` are not reserved, so a step may have either as its name."""
    body = next(iter(item.values()))
    return len(item) == 1 and isinstance(body, dict) and "cause" not in body and any(kind in body for kind in _KINDS)


def _beside(item: Located) -> list[str]:
    """These words are not reserved, so the first key of a step that picks rows may be one as its name."""
    keys = list(item) if "if" in item else list(item)[1:]
    return [key for key in keys if key in _BESIDE]


def _plain(value: Any) -> Any:
    return expressions.map_strings(value, str)
