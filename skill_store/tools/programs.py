"""What is known of well-known programs: which of a command's words is a subcommand, and which a host.

These give only what the text shows. Of any other program, and of a word after an unknown option, they say nothing.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

NETWORK = re.compile(r"ssh|scp|sftp|rsync|curl|wget|https?|nc|ncat|telnet|ping6?|dig|nslookup|host|mtr|trace\w+|nmap")
_COPIES = ("scp", "rsync")
_CLIENT = re.compile(r"psql|pg_\w+|mysql\w*|mariadb|(?:redis|valkey)-cli|mongo(?:sh)?|clickhouse-client")
_HOST_OPTIONS = ("--host", "--hostname", "--server", "--url", "--endpoint", "--endpoint-url", "--bootstrap-server")
_TAKE_A_VALUE = re.compile(r"-[nhpfuCH]|--(?:namespace|context|kubeconfig|profile|region|project|host|port|file)")
_TAKE_NONE = re.compile(r"--no-[\w-]+|--(?:quiet|debug|verbose|silent|raw)|-[qk46]|-sS?")

_CONTAINERS = r"container|image|volume|network|system|compose|service|stack|node|swarm|secret|config|context|plugin"
_GROUPS = {
    r"kubectl|oc": r"rollout|config|auth|certificate|set|adm",
    r"docker|podman|nerdctl": _CONTAINERS,
    r"git": r"stash|remote|worktree|submodule|reflog|notes",
    r"helm": r"repo|plugin|dependency",
    r"(?:redis|valkey)-cli": r"config|client|cluster|acl|script|function|memory|slowlog|latency|debug|module",
    r"terraform|tofu": r"state|workspace",
    r"aws|gh|ip|service|vault|consul|nomad|az|gcloud": r".*",
    r"systemctl|supervisorctl|rabbitmqctl|etcdctl|crictl|istioctl|pg_ctl|mysqladmin|nodetool|docker-compose|virsh|gsutil"
    r"|apt|apt-get|yum|dnf|apk|brew|snap|pip3?|npm|yarn|cargo|pm2|ufw|zfs|zpool|openssl": r"",
}
"""Programs that take a subcommand, each with those of its subcommands that take another."""


def _operands(arguments: list[str], slot: str) -> list[str]:
    """Without options and their values. After an unknown option, only a slot or a number is taken for its value."""
    operands = []
    for previous, word in pairwise(["", *arguments]):
        may_be_a_value = previous.startswith("-") and "=" not in previous and not _TAKE_NONE.fullmatch(previous)
        is_value = _TAKE_A_VALUE.fullmatch(previous) or (may_be_a_value and (slot in word or word.isdigit()))
        if not (word.startswith("-") or is_value):
            operands.append(word)
    return operands


def subcommands(program: str, arguments: list[str], slot: str) -> list[str]:
    for programs, groups in _GROUPS.items():
        if re.fullmatch(programs, program) and (operands := _operands(arguments, slot)):
            if program == "service":  # the service's name comes first
                return operands[1:2]
            return operands[: 2 if re.fullmatch(groups, operands[0], re.IGNORECASE) else 1]
    return []


def hosts(program: str, arguments: list[str], slot: str) -> Iterator[str]:
    """Each without its user, port and path."""
    places = [url for word in arguments for url in re.findall(r"://(\S*)", word)]
    for option, value in pairwise(part for word in arguments for part in word.split("=", 1)):
        if option in _HOST_OPTIONS or (option == "-h" and _CLIENT.fullmatch(program)):
            places.append(value)
    if NETWORK.fullmatch(program) and not places:
        operands = _operands(arguments, slot)
        places = [word for word in operands if ":" in word] if program in _COPIES else operands[:1]
    for place in places:
        yield re.split(r"[/?#]", place)[0].rpartition("@")[2].partition(":")[0]
