"""How many secrets redaction hides, and how much look-alike evidence it leaves as it is.

The corpus is synthetic and model-written, in the formats of real tools. A secret counts as hidden if no eight
characters of it in a row remain (all of it, if it is shorter). Evidence counts as kept if not a character changes.
Random parts are drawn when this runs, so the repository holds nothing that looks like a live key.
"""

import argparse
import json
import random
import re
import string
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from stdnum import iban, luhn
from stdnum.br import cpf
from stdnum.cn import ric

from skill_store.privacy.redaction import Redactor
from skill_store.settings import RedactionSettings

CORPUS = Path(__file__).with_name("redaction_corpus")
REPEATED = (
    "password=",
    "a:b@",
    "-p ",
    "mysql ",
    "address: {",
    "name: token,",
    "1",
    "a.",
    "value: ",
    "<token>",
    "a,pin",
)
PARTS = ("held", "tuning", "hard")
_MIXED = string.ascii_letters + string.digits
_ALPHABETS = {
    "num": "123456789",
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "b32": string.ascii_uppercase + "234567",
    "b64": _MIXED + "+/",
    "mix": _MIXED,
    "pw": _MIXED + "_-!",
    "sym": _MIXED + "!#%*+-=?@^_~",
}
_MARKED = re.compile("«(.*?)»")


def _drawn(rng: random.Random, kind: str, detail: str = "") -> str:
    def digits(count: int) -> str:
        return "".join(rng.choices(string.digits, k=count))

    match kind:
        case "KEY":
            return kind
        case "card":
            return (number := "4" + digits(14)) + str(luhn.calc_check_digit(number))
        case "cpf":
            return str(cpf.format(next(filter(cpf.is_valid, iter(lambda: digits(11), "")))))
        case "resident_id":
            return (number := "11010519900307" + digits(3)) + str(ric.calc_check_digit(number + "0"))
        case "iban" | "spaced_iban":
            account = {"DE": digits(18), "NL": "ABNA" + digits(10), "GB": "WEST" + digits(14)}[detail]
            number = detail + iban.calc_check_digits(f"{detail}00{account}") + account
            return str(number if kind == "iban" else iban.format(number))
    first = rng.choice(_MIXED if kind in ("pw", "sym") else _ALPHABETS[kind])
    return first + "".join(rng.choices(_ALPHABETS[kind], k=int(detail) - 1))


@dataclass(frozen=True)
class Sample:
    marked: str
    """As JSON, with « and » around each secret."""

    @property
    def value(self) -> Any:
        return json.loads(_MARKED.sub(r"\1", self.marked))

    def redacted(self) -> str:
        return json.dumps(Redactor(b"key", RedactionSettings()).redact(self.value), ensure_ascii=False)

    def is_hidden(self) -> bool:
        redacted, secrets = self.redacted(), _MARKED.findall(self.marked)
        pieces = (secret[n : n + 8] for secret in secrets for n in range(max(1, len(secret) - 7)))
        return not any(
            re.search(rf"(?<!\d){piece}(?!\d)" if piece.isdigit() and len(piece) < 8 else re.escape(piece), redacted)
            for piece in pieces
        )

    def is_kept(self) -> bool:
        return bool(re.fullmatch(".+".join(map(re.escape, _MARKED.split(self.marked)[::2])), self.redacted()))


def samples(half: str, part: str, seed: int) -> Iterator[Sample]:
    rng = random.Random(seed)
    for entry in yaml.safe_load((CORPUS / f"{half}.yaml").read_text(encoding="utf-8"))[part]:
        text = json.dumps(entry, ensure_ascii=False)
        yield Sample(re.sub("‹(.*?)›", lambda slot: _drawn(rng, *slot[1].split()), text))


def growth() -> float:
    """At worst, how many times as long a repetitive line takes when it is ten times as long."""

    def seconds(piece: str, size: int) -> float:
        line = "password=x1y2z3 a@b.co mysql -p ://" + piece * (size // len(piece))
        return min(timeit.repeat(lambda: Redactor(b"key", RedactionSettings()).redact(line), number=1, repeat=3))

    return max(seconds(piece, 200_000) / seconds(piece, 20_000) for piece in REPEATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="draws of each sample's random parts")
    parser.add_argument("--half", choices=PARTS, action="append")
    parser.add_argument("--show", action="store_true", help="print failures, except the held half's")
    options = parser.parse_args()
    for half in options.half or PARTS:
        for part, passes in (("secrets", Sample.is_hidden), ("evidence", Sample.is_kept)):
            drawn = [list(samples(half, part, seed)) for seed in range(options.seeds)]
            failures = [[each for each in draws if not passes(each)] for draws in zip(*drawn, strict=True)]
            rate = 1 - sum(map(len, failures)) / (len(failures) * options.seeds)
            print(f"{half} {part}: {rate:.1%} of {len(failures)} samples; {sum(map(bool, failures))} ever fail")
            for failed in filter(None, failures if options.show and half != "held" else ()):
                print(f"  {len(failed)}x {failed[0].marked}\n     {failed[0].redacted()}")
    print(f"a repetitive line of ten times the length takes up to {growth():.1f} times as long")


if __name__ == "__main__":
    main()
