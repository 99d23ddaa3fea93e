"""CEL's values as Python's, and what its operators make of them. What has no answer raises ValueError."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import reduce
from typing import Any

from skill_store.story.views.gaps import CUT_OFF, Partial, require_output, require_whole
from skill_store.story.views.quantities import Quantity, Share, in_one_unit, of

MAX_LENGTH = 10_000_000
_MEASURES = (int, float, Quantity, timedelta)


class Uint(int):
    pass


@dataclass(frozen=True)
class Type:
    name: str

    def __str__(self) -> str:
        return self.name


_TYPE_NAMES: dict[type, str] = {
    bool: "bool",
    Uint: "uint",
    int: "int",
    float: "double",
    Quantity: "double",
    str: "string",
}
_TYPE_NAMES |= {bytes: "bytes", list: "list", dict: "map", type(None): "null_type", Type: "type"}
TYPES = {name: Type(name) for name in _TYPE_NAMES.values()}
_TYPE_NAMES |= {datetime: "timestamp", timedelta: "duration"}


def type_of(value: Any) -> Type:
    return Type(next((name for kind, name in _TYPE_NAMES.items() if isinstance(value, kind)), "unknown"))


def is_plain(value: Any) -> bool:
    """Whether it is a number with no unit."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_measure(value: Any) -> bool:
    return isinstance(value, _MEASURES) and not isinstance(value, bool)


def integer(value: int, unsigned: bool = False) -> int:
    if not (0 <= value < 2**64 if unsigned else -(2**63) <= value < 2**63):
        raise ValueError("the integer is out of range")
    return Uint(value) if unsigned else value


def _mismatch(one: Any, other: Any) -> ValueError:
    return ValueError(f"cannot take {type_of(one)} with {type_of(other)}")


def equal(one: Any, other: Any) -> bool:
    if type(one) is str and type(other) is str:
        return one == other
    if isinstance(one, Partial) or isinstance(other, Partial):
        raise ValueError(CUT_OFF)
    require_output(one)
    require_output(other)
    return _same(one, other)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other, strict=True))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(held, other[key]) for key, held in one.items())
    if (isinstance(one, Quantity) or isinstance(other, Quantity)) and is_measure(one) and is_measure(other):
        one, other, _ = in_one_unit(one, other)
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def among(value: Any, members: list[Any]) -> bool:
    return value in members if type(value) is str else any(_same(value, member) for member in members)


def ordered(one: Any, other: Any) -> tuple[Any, Any]:
    """The two, as values that Python orders rightly."""
    if (type(one) is type(other) and isinstance(one, str | int | float | bytes | datetime | timedelta)) or (
        is_plain(one) and is_plain(other)
    ):
        return one, other
    if is_measure(one) and is_measure(other):
        return in_one_unit(one, other)[:2]
    raise _mismatch(one, other)


def _summed(apply: Callable[[Any, Any], Any], one: Any, other: Any) -> Any:
    if is_plain(one) and is_plain(other):
        return _plain(apply(one, other), one, other)
    if isinstance(one, timedelta) and isinstance(other, timedelta):
        return apply(one, other)
    if isinstance(one, datetime) and isinstance(other, timedelta | Quantity):
        return apply(one, timedelta(seconds=in_one_unit(timedelta(), other)[1]))
    if is_measure(one) and is_measure(other):
        left, right, unit = in_one_unit(one, other)
        stated = all(isinstance(each, Quantity) and each.stated and each.unit == unit for each in (one, other))
        return of(apply(left, right), unit, stated) if unit else apply(left, right)
    raise _mismatch(one, other)


def _plain(result: float, one: float, other: float) -> float:
    return integer(result, isinstance(one, Uint) and isinstance(other, Uint)) if isinstance(result, int) else result


def add(one: Any, other: Any) -> Any:
    if any(isinstance(one, kind) and isinstance(other, kind) for kind in (str, bytes, list)):
        if len(one) + len(other) > MAX_LENGTH:
            raise ValueError("the result is too long")
        return Partial(one + other) if isinstance(one, Partial) or isinstance(other, Partial) else one + other
    return _summed(operator.add, other, one) if isinstance(other, datetime) else _summed(operator.add, one, other)


def subtract(one: Any, other: Any) -> Any:
    if isinstance(one, datetime) and isinstance(other, datetime):
        return one - other
    return _summed(operator.sub, one, other)


def multiply(one: Any, other: Any) -> Any:
    if is_plain(one) and is_plain(other):
        return _plain(one * other, one, other)
    measure, scale = (other, one) if is_plain(one) else (one, other)
    if is_measure(measure) and is_plain(scale):
        return measure.times(scale) if isinstance(measure, Quantity) else measure * scale
    raise _mismatch(one, other)


def divide(one: Any, other: Any) -> Any:
    """Two integers give an integer, rounded toward zero. A quotient by zero is unknown, and not infinite."""
    if not is_measure(one) or not is_measure(other):
        raise _mismatch(one, other)
    if isinstance(one, int) and isinstance(other, int):
        return _plain(abs(one) // abs(other) * (-1 if (one < 0) != (other < 0) else 1), one, other)
    is_cores = isinstance(one, Quantity) and one.kind == "milli" and isinstance(other, float)
    if is_plain(other) and not is_plain(one) and not is_cores:
        return multiply(one, 1 / other)
    above, below, _ = in_one_unit(one, other)
    return Share(above / below)


def remainder(one: Any, other: Any) -> Any:
    if not all(isinstance(each, int) and is_plain(each) for each in (one, other)):
        raise _mismatch(one, other)
    return _plain(abs(one) % abs(other) * int(math.copysign(1, one)), one, other)


def whole_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError("the value is not a list")
    require_whole(value)
    return value


def extreme(greatest: bool, value: Any) -> Any:
    def better(best: Any, other: Any) -> Any:
        left, right = ordered(best, other)
        return other if (right > left if greatest else right < left) else best

    if not (members := whole_list(value)):
        raise ValueError("the list is empty")
    return reduce(better, members)
