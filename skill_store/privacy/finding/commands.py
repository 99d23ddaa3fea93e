"""Passwords on command lines."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from skill_store.privacy.finding.names import SECRET_STEMS
from skill_store.privacy.finding.reading import value_at
from skill_store.privacy.finding.rule import SECRETS, Kind, KindOf, Rule, Span

_USER = r"""["']?[^\s:%"']*"""
_BEFORE_PASSWORD = {
    r"mysql\w*|mariadb[\w-]*|7za?|unrar": r"-p",
    r"sshpass": r"-p ?",
    r"(?:docker|podman|az|oc|cf|registry|skopeo) login|mongo\w*|cqlsh|cypher-shell|rabbitmqadmin": r"-p +",
    r"sqlcmd|bcp|[io]sql|ipmitool|mosquitto_[ps]ub|zip|unzip": r"-P ?",
    r"(?:redis|valkey|keydb)-(?:cli|benchmark)": r"-a +",
    r"ldap[a-z]+": r"-w +",
    r"curl|http|xh|etcdctl": rf"(?:-[a-zA-Z]*[uU] ?|-a |--(?:proxy-)?user[ =]|--auth[ =]){_USER}:",
    r"smbclient|rpcclient": rf"-U ?{_USER}%",
    r"openssl": r"pass:",
    r"htpasswd": r"-[a-zA-Z]*b[a-zA-Z]* (?:\S+ ){1,2}(?=\S+(?:\n|$))",
    r"rabbitmqctl": r"(?:add_user|change_password|authenticate_user) \S+ ",
    r"snmp[a-z]+": r"-[cAX] +",
    r"net user": r"[^\s/]+ (?!/)",
    r"ConvertTo-SecureString": r"""(?=["'])""",
    r"sqlplus|expdp|impdp": r"\w+/",
}
"""A short option means a password only to some programs: to most, `-p` is a port."""
_GAP = r" +(?:\\\n\s*)?"
_PROGRAMS = [
    re.compile(rf"\b(?:{program})(?:{_GAP}(?![|&;\\]|ssh |scp )\S+){{0,30}}?{_GAP}{before}(?![\s-])")
    for program, before in _BEFORE_PASSWORD.items()
]
_OPTION = re.compile(r"""(?<![\w-])(--?[A-Za-z][\w.-]{2,60})(?:[ \t]+|["'], *|\s*\n\s*- +)(?!["']?-|[|&;<>])""")
_PIPED = r"""\b(?:echo|printf) (?:-n )?(\S+) *\|[^|]*(?:--password-stdin|sudo -S|chpasswd)"""
_COOKIES = r" (?:-b|--cookie) +"


def _short_options(text: str) -> Iterator[Span]:
    for pattern in _PROGRAMS:
        for match in pattern.finditer(text):
            for span in value_at(text, match.end(), Kind.PASSWORD):
                has_host = match[0].endswith("/") and "@" in text[span.start : span.end]
                yield span._replace(end=text.rindex("@", span.start, span.end)) if has_host else span


def _long_options(kind_of: KindOf, text: str) -> Iterator[Span]:
    for match in _OPTION.finditer(text):
        if (kind := kind_of(match[1])) in SECRETS and not match[1].startswith(("--no-", "--ask-")):
            yield from value_at(text, match.end(), Kind.PASSWORD if match[1] == "--pass" else kind)


def _piped(line: str) -> Iterator[Span]:
    for match in re.finditer(_PIPED, line):
        yield from value_at(line, match.start(1), Kind.PASSWORD)


def _cookies(line: str) -> Iterator[Span]:
    for match in re.finditer(_COOKIES + r"""(?=["']?[\w.-]+=)""", line):
        yield from value_at(line, match.end(), Kind.COOKIES)


def in_arguments(arguments: list[str]) -> Iterator[tuple[int, Span]]:
    """In a command that is given as a list: each password, and which argument holds it."""
    starts = list(accumulate((len(each) + 1 for each in arguments), initial=0))
    for span in _short_options(" ".join(arguments)):
        n = bisect_right(starts, span.start) - 1
        yield n, span._replace(end=min(span.end, starts[n + 1] - 1)).moved(-starts[n])


def rules(kind_of: KindOf) -> list[Rule]:
    an_option = r"""-[a-zA-Z-]|/add|[a-zA-Z]\w*/|\w+_(?:user|password) |["']|\\$"""
    return [
        Rule(rf"\b(?:{'|'.join(_BEFORE_PASSWORD)}) (?:.* )?(?:{an_option})", _short_options, whole_text=True),
        Rule(
            rf"""(?:^|[ "'])--?[\w.-]*(?i:{SECRET_STEMS}|-key)(?:[ \t"']|$)""",
            partial(_long_options, kind_of),
            whole_text=True,
        ),
        Rule(_PIPED, _piped),
        Rule(rf"curl\b.*{_COOKIES}", _cookies),
    ]
