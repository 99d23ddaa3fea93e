"""Secrets that are known by their look alone.

Providers' formats come from detect-secrets, as Checkov maintains it. Only its patterns are used, so nothing is ever
sent to a provider to be verified.
"""

import re
from collections.abc import Iterator
from functools import cache

from skill_store.privacy.finding.rule import Kind, Rule, Span
from skill_store.privacy.finding.values import looks_random

_NEED_CONTEXT = ("AzureStorageKeyDetector", "BasicAuthDetector", "PrivateKeyDetector")
"""The first takes any SHA-512 for a key. The rules for URLs and key blocks say exactly where the others end."""
_AWS_ID = r"\bA[BCKS3][A-Z0-9]{18}\b"
_TOKEN_LIKE = rf"{_AWS_ID}|[_.-][A-Za-z0-9]{{20}}|\b(?:AC|AKC|SK|SG\.|eyJ)[\w-]{{10}}|-us\d|xox.-|sq0"
_WORD = re.compile(r"[\w.-]{20,}={0,2}", re.ASCII)
_PREFIXED = (
    r"\b(?:(?:[sr]k|gh[pousr]|github_pat|gl[a-z]{2,5}|xox[a-z]|xapp|hf|npm|pypi|whsec|shp[a-z]{2}|do[opr]_v1|gsk|xai)[-_]"
    r"|ya29\.|hv[sbr]\.|AIza|dapi|GOCSPX-|AGE-SECRET-KEY-|\d{8,10}:AA)[\w-]{16,}|bot\d{8,10}:AA[\w-]{16,}"
)
"""Widely used prefixes that the library lacks, or knows at one length only."""
_KEY_BLOCK = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"
_PASSWORD_HASH = r"(?:\$(?:2[abxy]|[156y]|apr1|argon2i?d?|scrypt)|SCRAM-SHA-256|pbkdf2_sha256)\$([\w./$+=,:]{20,})"


@cache
def _providers() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    plugins: list[type] = list(get_mapping_from_secret_type_to_class().values())
    return [
        pattern for each in plugins if each.__name__ not in _NEED_CONTEXT for pattern in getattr(each, "denylist", ())
    ]


def _known_formats(line: str) -> Iterator[Span]:
    for word in _WORD.finditer(line):
        # The library takes a tenth of a second to load, which ordinary words, hashes and UUIDs do not wait for.
        if (looks_random(word[0]) and not word[0].islower()) or re.search(rf"{_AWS_ID}|-us\d|^sq0", word[0]):
            token = word[0].rstrip(".")
            for match in filter(None, (pattern.search(token[:2000]) for pattern in _providers())):
                if not token[: match.start()][-1:].isalnum():  # by chance, inside an encoded file
                    yield Span(word.start() + match.start(), word.start() + len(token), Kind.TOKEN)


def _prefixed(line: str) -> Iterator[Span]:
    for match in re.finditer(_PREFIXED, line, re.ASCII):
        if looks_random(match[0]) or any(
            not run.islower() or not run.isalpha() for run in re.findall(r"[A-Za-z0-9]{16,}", match[0])
        ):
            yield Span(match.start() + 3 * match[0].startswith("bot"), match.end(), Kind.TOKEN)


def _key_blocks(text: str) -> Iterator[Span]:
    """Line by line, so that the lines still parse, and also in a block that was cut off."""
    for block in re.finditer(rf"(?s){_KEY_BLOCK}(.{{0,20000}}?)(?=-----|\Z)", text):
        for line in re.compile(r"\\+[nr]|([A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+)").finditer(text, *block.span(1)):
            if line[1]:
                yield Span(*line.span(), Kind.TOKEN)


def _password_hashes(line: str) -> Iterator[Span]:
    for match in re.finditer(_PASSWORD_HASH, line):
        fields = re.sub(r"(?::\d*){2,}$", "", match[1])  # the rest of a line of /etc/shadow
        yield Span(match.start(1), match.start(1) + len(fields), Kind.TOKEN)


RULES = [
    Rule(_TOKEN_LIKE, _known_formats),
    Rule(_PREFIXED, _prefixed),
    Rule(_KEY_BLOCK, _key_blocks, whole_text=True),
    Rule(_PASSWORD_HASH, _password_hashes),
]
