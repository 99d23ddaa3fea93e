"""Finding a symptom's reads, outward from its subjects: calls, then the rows that they list, then further calls."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from evolve.generalize.arguments import Template, find_templates
from evolve.generalize.facts import group_facts
from evolve.generalize.origins import embedded
from evolve.generalize.outputs import is_log, list_paths, rows_of
from evolve.generalize.survey import Frame, Read, Survey
from evolve.prune import Lesson
from evolve.symptoms import Symptom
from skill_store.errors import SkillwayError
from skill_store.privacy.environment import PREFIX, without_secrets
from skill_store.story.expressions import field, literal, parse, pieces, quoted
from skill_store.text.words import STOP_WORDS, looks_like_id, words
from skill_store.tools.calls import Call

MAX_DEPTH = 6
"""How many calls away from the subject a read may be."""
LONG_NAME = 11
"""A longer word says enough without the name of its tool."""
_VERBS = frozenset(
    [
        "get",
        "list",
        "fetch",
        "read",
        "find",
        "lookup",
        "look",
        "up",
        "query",
        "search",
        "show",
        "load",
        "check",
        "select",
    ]
)


def _label(survey: Survey, template: Template, call: Call) -> str:
    """A name for a call's output: what it lists, what it looks at, or what the tool is called."""

    def nouns(text: str) -> list[str]:
        text = re.sub(rf"{PREFIX}\w+", " ", text)
        return [word for word in words(text) if word not in _VERBS | STOP_WORDS and word.isascii() and len(word) > 1]

    if is_log([(look.output, lesson.recording.question.time) for lesson, look in template.uses[:20]]):
        return "log"
    texts = {name: " ".join(pieces(held)[::2]) for name, held in call.args.items() if isinstance(held, str)}
    for text in texts.values():
        if query := re.search(r"(?is)\bselect\b.*?\bfrom\s+([\w.]+)|\bselect\s+(\w+)", text):
            return "_".join(nouns(query[1] or query[2])) or "rows"
    for name, _ in survey.actions.commands(call.tool, call.args):
        said = nouns(re.sub(r"(?<!\S)-\w\b|\w+://[^/]*|'[^']* [^']*'", " ", texts[name].split("|")[0]))
        return "_".join(said[1:][-2:] or said) or "output"
    noun = nouns(call.tool)[-3:] or ["result"]
    constants = [
        held for held in call.args.values() if isinstance(held, str) and re.fullmatch(r"[A-Za-z_-]{3,24}", held)
    ]
    if not constants:
        return "_".join(noun)
    kind = "_".join(words(constants[-1]))
    if template.frame is survey.whole and len(constants) == 1 and (kind.endswith("s") or len(kind) > LONG_NAME):
        return kind
    return f"{kind.removesuffix('s')}_detail" if kind.endswith("s") else f"{kind}_{noun[-1]}"


def _listings(survey: Survey, read: Read) -> Iterator[Frame]:
    """The lists in a read's output that often have several rows."""
    cases = [case for case in map(survey.case, survey.teaching) if read.name in case.scope]
    if is_log([(case.scope[read.name], case.scope["time"]) for case in cases[:40]]):
        return
    found: Counter[tuple[str, str]] = Counter()
    for case in cases:
        value, name = embedded(case.scope[read.name], read.name)
        if rows_of(value):
            found[f"table({name})", read.label] += 1
        for path, inside in set(list_paths(value)):
            if not any(map(looks_like_id, path)):
                rows = f"items({name}, {quoted('.'.join(path))})" if inside else field(name, *path)
                found[rows, path[-1] if path else read.label] += 1
    for (rows, plural), count in sorted(found.items()):
        if count >= 2:
            noun = re.sub("ies$", "y", plural) if plural.endswith("ies") else plural.removesuffix("s")
            label = noun if noun != read.label else f"{noun}_row"
            yield Frame(survey.fresh_name(label, survey.whole), label, rows, read)


def calls_for_story(fact: Sequence[Template]) -> tuple[Call, ...]:
    """Each names a variable of the environment in place of a secret. One where no name can stand is left out."""
    calls = []
    for template in fact:
        tool, args = template.call.tool, template.call.args
        hidden = {literal(name) for lesson, _ in template.uses for name in lesson.recording.case.pseudonyms}
        with suppress(SkillwayError):
            named = {name: without_secrets(tool, name, held, hidden, is_template=True) for name, held in args.items()}
            calls.append(Call(tool, named))
    return tuple(calls)


def generalize(symptom: Symptom, teaching: Collection[Lesson]) -> Survey:
    """It sees the calls of the `teaching` lessons, and no cause."""
    survey = Survey(symptom.lessons, symptom.subjects, teaching)
    known: dict[tuple[Frame, str], Read] = {}
    wanted: set[Read] = set()
    for _ in range(MAX_DEPTH):
        wanted, count = set(), len(known)
        for fact in group_facts(find_templates(survey)):
            frame = fact[0].frame
            if (key := (frame, str(fact[0].call))) not in known:
                if not (calls := calls_for_story(fact)):
                    continue
                visible = {read.name: read for read in (*survey.whole.reads, *frame.reads)}
                fed_by = [
                    visible[name] for text in fact[0].expressions for name in parse(text).variables if name in visible
                ]
                needs = [need for read in (*filter(None, [frame.listing]), *fed_by) for need in (*read.needs, read)]
                label = _label(survey, fact[0], calls[0])
                known[key] = Read(
                    survey.fresh_name(label, frame),
                    label,
                    calls,
                    frame,
                    tuple(dict.fromkeys(needs)),
                )
                survey.add_read(known[key])
                for listing in _listings(survey, known[key]) if frame is survey.whole else ():
                    survey.add_listing(listing)
            wanted.update([known[key], *known[key].needs])
        survey.share_with_rows()
        if len(known) == count:
            break
    # What an early round took for a constant, a later one may have traced to its origin.
    survey.listings = [frame for frame in survey.listings if frame.listing in wanted]
    for frame in survey.frames:
        frame.reads = [read for read in frame.reads if read in wanted]
    return survey
