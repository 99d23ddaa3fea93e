"""Conditions and values, in CEL: a language with no side effects and bounded loops.

Text is parsed once, into a tree. Each kind of node evaluates itself, prints itself as CEL and as words, and points to
its evidence. An expression gives a value or raises Unknown, so what is absent is never true or false.
"""

from skill_store.story.expressions.expression import (
    Expression,
    all_of,
    conjuncts,
    evaluate,
    holds,
    parse,
    rename,
    variables,
)
from skill_store.story.expressions.functions import FUNCTIONS
from skill_store.story.expressions.node import Clue, Scope, Unknown
from skill_store.story.expressions.parser import NoSuchFunction
from skill_store.story.expressions.spelling import KEYWORDS, field, quoted
from skill_store.story.expressions.templates import (
    expressions_in,
    fill,
    join_pieces,
    literal,
    map_strings,
    pieces,
    placeholder,
    rename_in,
    sample,
)
from skill_store.story.expressions.tokens import NAME

__all__ = [
    "FUNCTIONS",
    "KEYWORDS",
    "NAME",
    "Clue",
    "Expression",
    "NoSuchFunction",
    "Scope",
    "Unknown",
    "all_of",
    "conjuncts",
    "evaluate",
    "expressions_in",
    "field",
    "fill",
    "holds",
    "join_pieces",
    "literal",
    "map_strings",
    "parse",
    "pieces",
    "placeholder",
    "quoted",
    "rename",
    "rename_in",
    "sample",
    "variables",
]
