"""Numbers with units. Two are compared, added or divided only once both are in one unit."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any, Literal, NamedTuple

Kind = Literal["size", "duration", "rate", "percentage", "milli"]
"""`milli` is a bare `m`: minutes beside a duration, and thousandths, as of a CPU, beside a plain number."""


class Unit(NamedTuple):
    kind: Kind
    factor: float
    """In bytes, seconds, bits a second, or wholes."""
    usual: float
    """The factor of the unit that a bare threshold may also have meant."""


_MILLISECOND = 0.001
SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": _MILLISECOND, "s": 1, "m": 60, "min": 60, "h": 3600}
SECONDS |= {"d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_SPELLED = {
    "millisecond": "ms",
    "second": "s",
    "sec": "s",
    "minute": "m",
    "hour": "h",
    "hr": "h",
    "day": "d",
    "week": "w",
}


def _units() -> dict[str, Unit]:
    units = {name: Unit("duration", factor, _MILLISECOND) for name, factor in SECONDS.items()}
    for word, short in _SPELLED.items():
        units[word] = units[f"{word}s"] = Unit("duration", SECONDS[short], SECONDS[short])
    for power, letter in enumerate("KMGTP", 1):
        binary, decimal = Unit("size", 1024**power, 1024**2), Unit("size", 1000**power, 1000**2)
        units |= dict.fromkeys([letter, f"{letter}i", f"{letter}iB"], binary)
        units |= dict.fromkeys([f"{letter}B", f"{letter.lower()}B", f"{letter.lower()}b"], decimal)
        units[f"{letter}bps"] = units[f"{letter.lower()}bps"] = Unit("rate", 1000**power, 1000**2)
    units |= {"B": Unit("size", 1, 1000**2), "byte": Unit("size", 1, 1), "bytes": Unit("size", 1, 1)}
    return units | {"mins": units["minutes"], "m": Unit("milli", 0.001, 1), "%": Unit("percentage", 0.01, 0.01)}


UNITS = _units()
_DIGITS = r"\d+(?:\.\d+)?"
_ANY_UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
_SPACED_UNIT = "|".join(sorted((name for name in UNITS if len(name) > 1 or name in "sB%"), key=len, reverse=True))
_UNIT = rf"(?:{_ANY_UNIT}| (?:{_SPACED_UNIT}))(?![A-Za-z0-9])"
_TIME_UNIT = "|".join(sorted(SECONDS, key=len, reverse=True))
_SPAN_PART = re.compile(rf"({_DIGITS})({_TIME_UNIT})")
_SPAN = re.compile(rf"-?{_DIGITS}(?:{_TIME_UNIT})(?: ?{_DIGITS}(?:{_TIME_UNIT})){{1,5}}(?![A-Za-z0-9])")
_CLOCK = re.compile(r"\s*(?:(\d+)(?: days?,? |-))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)\s*")
_UNIT_AFTER = re.compile(_UNIT)
_FIRST_NUMBER = re.compile(r"-?\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+\b)?")
AMOUNT = rf"{_DIGITS}(?:{_UNIT})?"
_FRACTION = re.compile(rf"\s*({AMOUNT}) ?/ ?({AMOUNT})\s*")


class Share(float):
    """A quotient. Beside a percentage, 0.9 is 90%."""


@dataclass(frozen=True, slots=True)
class Quantity:
    amount: float
    """The first number, as it was written: 8 in `8Gi`, and 2 in `2m14s`."""
    unit: str
    kind: Kind
    base: float
    """All of it, in bytes, seconds, bits a second, or wholes."""
    stated: bool = False
    """Whether the Story itself names the unit, as in `took {n}ms`, so that a plain number is in that unit too."""

    def __float__(self) -> float:
        return self.amount

    def __str__(self) -> str:
        return f"{self.base / self.factor:.12g}{self.unit}"

    @property
    def factor(self) -> float:
        return UNITS[self.unit].factor

    def times(self, scale: float) -> Quantity:
        return replace(self, amount=self.amount * scale, base=self.base * scale)


Number = float | Quantity
Measure = float | Quantity | timedelta


def of(amount: float, unit: str, stated: bool = False) -> Quantity:
    return Quantity(amount, unit, UNITS[unit].kind, amount * UNITS[unit].factor, stated)


def number_at(text: str, start: int, end: int, stated_until: int = 0) -> Number:
    """The number whose digits lie there, with the unit that follows. A phrase has matched up to `stated_until`."""
    amount = float(text[start:end].replace(",", ""))
    if span := _SPAN.match(text, start):
        seconds = sum(float(digits) * SECONDS[unit] for digits, unit in _SPAN_PART.findall(span[0]))
        return Quantity(amount, "s", "duration", -seconds if text[start] == "-" else seconds, stated_until > end)
    if unit := _UNIT_AFTER.match(text, end):
        return of(amount, unit[0].strip(), stated_until >= unit.end())
    return amount


def number(value: Any) -> Number:
    """The first number in a value, with its unit if it has one: 2 in `2 (14s ago)`, and 8Gi in `8Gi free`."""
    if isinstance(value, str):
        return _first_number(value)
    if isinstance(value, Quantity):
        return value
    if isinstance(value, timedelta):
        return of(value.total_seconds(), "s")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value if isinstance(value, float) else float(value)
    raise ValueError("there is no number in the value")


@lru_cache(4096)
def _first_number(text: str) -> Number:
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return Quantity(days or hours, "s", "duration", ((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    if not (match := _FIRST_NUMBER.search(text)):
        raise ValueError("there is no number in the value")
    return number_at(text, *match.span())


def seconds_of(value: Measure) -> float | None:
    """None for what is no duration."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Quantity) and value.kind in ("duration", "milli"):
        return value.base if value.kind == "duration" else value.amount * 60
    return None


def _rounded(value: float) -> float:
    """Converting must not make 300ms differ from 0.3s."""
    return float(f"{value:.14g}")


def in_one_unit(one: Measure, other: Measure) -> tuple[float, float, str]:
    """Both as plain numbers, and the unit that they are then in. Raises ValueError where they do not convert."""
    one, other = number(one), number(other)
    if not isinstance(one, Quantity):
        if not isinstance(other, Quantity):
            return one, other, ""
        second, first, unit = in_one_unit(other, one)
        return first, second, unit
    if isinstance(other, Quantity):
        if one.kind == other.kind:
            return _rounded(one.base / one.factor), _rounded(other.base / one.factor), one.unit
        if (left := seconds_of(one)) is not None and (right := seconds_of(other)) is not None:
            return _rounded(left), _rounded(right), "s"
    elif one.kind == "percentage" and isinstance(other, Share):
        return one.amount, _rounded(other * 100), "%"
    elif one.stated or one.kind == "percentage":
        return one.amount, other, "" if one.stated else "%"
    elif one.kind == "milli":
        return one.amount, _rounded(other * 1000), "m"
    elif other == 0:
        return one.base / one.factor, 0, one.unit
    raise ValueError(f"{one} and {other} are not in units that convert")


def readings(value: Quantity) -> tuple[float, ...]:
    """What a bare threshold may be set against: the number as written, and the number in its kind's usual unit."""
    return (value.amount,) if value.stated else (value.amount, _rounded(value.base / UNITS[value.unit].usual))


@lru_cache(4096)
def fraction(text: str) -> tuple[Number, Number]:
    if not (match := _FRACTION.fullmatch(text)):
        raise ValueError("the value is not a fraction such as 1/2")
    return number(match[1]), number(match[2])


def share(above: Number, below: Number) -> Share:
    """Of none, any number is all: `0/0` is 1."""
    part, whole, _ = in_one_unit(above, below)
    return Share(part / whole if whole else 1)


def ratio(value: Any) -> Share:
    """A fraction such as `1/2` or `1300Mi/64Gi`, as a number."""
    return _ratio(str(value))


@lru_cache(4096)
def _ratio(text: str) -> Share:
    return share(*fraction(text))


def numerator(value: Any) -> Number:
    return fraction(str(value))[0]


def denominator(value: Any) -> Number:
    return fraction(str(value))[1]
