"""The suspect rows of a listing: what sets the rows that people followed, or blamed, apart from those beside them."""

from dataclasses import dataclass

from evolve.generalize.origins import places_in
from evolve.generalize.subjects import mention
from evolve.generalize.survey import Example, Frame, Survey
from evolve.induce import scoring
from evolve.induce.evidence.base import Evidence, Wanted
from evolve.induce.index import Index
from evolve.induce.layout import Layout, Mask
from skill_store.text.words import TOKEN

MAX_WAYS = 3
"""A row may be suspect in this many ways."""
BYSTANDER = 0.3
"""What it costs to look at a row that nobody followed, where finding one that they did gains 1."""
MIN_GAIN = 2


@dataclass(frozen=True)
class Suspects:
    text: str
    rows: Mask


def _is_blamed(example: Example, frame: Frame, survey: Survey) -> bool:
    """Whether the row names what the expert's conclusion concerns, where the question does not name that already."""
    assert frame.row
    given = {str(subject.values.get(example.lesson)) for subject in survey.subjects}
    texts = (str(value) for truth in example.lesson.truths for name, value in truth.items() if name != "cause")
    names = {token for text in texts for token in TOKEN.findall(text)[-1:]} - given
    row = example.scope[frame.row]
    return any(mention(name).search(str(row)) and places_in(name, row, "row") for name in names)


def blamed_rows(survey: Survey, layout: Layout) -> Mask:
    return layout.where(lambda example: _is_blamed(example, layout.frame, survey))


def find_suspects(index: Index, followed: Mask, blamed: Mask) -> Suspects | None:
    """From the teaching cases whose runs read the listing. It sees no cause.

    In a case that blames a row, a call for another may have been a detour, and counts for nothing.
    """
    survey, layout, listing = index.survey, index.layout, index.frame.listing
    assert listing
    teaching = layout.of(lesson for lesson in survey.teaching if listing.name in survey.case(lesson).made)
    pointed = blamed | followed & ~layout.of(layout.lessons(blamed))
    ways: list[Evidence] = []
    found = 0

    def gain(way: Evidence) -> float:
        new = way.holds & teaching & ~found
        return (
            layout.cases(new & pointed)
            - BYSTANDER * (new & ~pointed & ~followed).bit_count()
            - scoring.wording_cost(way, "")
        )

    while len(ways) < MAX_WAYS:
        wanted = Wanted("", pointed & teaching & ~found, teaching, share=0)
        offered = index.evidence(wanted, frozenset([*listing.needs, listing]))
        options = [way for way in offered if way.on_row and way.kind != "absence"]
        if not options or gain(best := max(options, key=lambda way: (round(gain(way), 6), way.text))) < MIN_GAIN:
            break
        ways.append(best)
        found |= best.holds
    return Suspects(" || ".join(way.text for way in ways), found) if ways and found != layout.all else None
