"""Views of a tool's output: what the functions of a Story's expressions do.

A view that cannot make sense of its input raises ValueError, and the expression is then unknown.
"""

from skill_store.story.views.documents import (
    Path,
    as_json,
    from_json,
    from_yaml,
    leaves,
    representable,
    sorted_keys,
    text_of,
)
from skill_store.story.views.gaps import Partial, is_cut_off, is_error
from skill_store.story.views.graphs import depends
from skill_store.story.views.logs import events, recent, unusual
from skill_store.story.views.moments import age, minutes, moment
from skill_store.story.views.paths import differ, field, fields, items, values
from skill_store.story.views.quantities import Quantity, denominator, number, numerator, ratio
from skill_store.story.views.tables import table
from skill_store.story.views.text import (
    ANY_NUMBER,
    NUMBER,
    after,
    capture,
    count,
    lines,
    numbers,
    part,
    phrase_pattern,
    ratios,
    regex,
    says,
)

__all__ = [
    "ANY_NUMBER",
    "NUMBER",
    "Partial",
    "Path",
    "Quantity",
    "after",
    "age",
    "as_json",
    "capture",
    "count",
    "denominator",
    "depends",
    "differ",
    "events",
    "field",
    "fields",
    "from_json",
    "from_yaml",
    "is_cut_off",
    "is_error",
    "items",
    "leaves",
    "lines",
    "minutes",
    "moment",
    "number",
    "numbers",
    "numerator",
    "part",
    "phrase_pattern",
    "ratio",
    "ratios",
    "recent",
    "regex",
    "representable",
    "says",
    "sorted_keys",
    "table",
    "text_of",
    "unusual",
    "values",
]
