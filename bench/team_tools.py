"""The synthetic team's tools, on a cluster where cart has run out of database connections.

`bench.team` copies this file as tools.py. It runs no command.
"""

import re
from datetime import UTC, datetime, timedelta

_SERVICES = ("cart", "checkout", "catalog", "ledger", "gateway", "mailer", "pricing", "reviews")


def _pod(service: str) -> str:
    return f"{service}-7d9c5b6f4-k2x9p"


def _events(service: str) -> list[dict[str, str]]:
    said = [("INFO", "cache refreshed"), ("INFO", "request served")]
    said += [("ERROR", "could not acquire connection: pool exhausted after 30000ms")] * 2 * (service == "cart")
    start = datetime.now(UTC) - timedelta(minutes=len(said))
    return [
        {"ts": f"{start + timedelta(minutes=n):%Y-%m-%dT%H:%M:%SZ}", "level": level, "message": message}
        for n, (level, message) in enumerate(said)
    ]


def _row(service: str) -> str:
    return f"{_pod(service):<28}{'0/1' if service == 'cart' else '1/1':<8}{'Running':<19}{0:<11}9d"


def shell(command: str) -> str:
    """Run a command on the jump host."""
    service = next((word for word in re.findall(r"[a-z]+", command) if word in _SERVICES), None)
    match command.split()[:2]:
        case ["kubectl", "get"]:
            return "\n".join([f"{'NAME':<28}READY   STATUS             RESTARTS   AGE", *map(_row, _SERVICES)])
        case ["kubectl", "logs"] if service:
            return "\n".join(" ".join(event.values()) for event in _events(service))
        case ["kubectl", "describe"] if service:
            return f"Name: {_pod(service)}\nState: Running\nReady: {service != 'cart'}"
    raise LookupError(f"{command}: not found")


def search_logs(subject: str, start: str, end: str) -> list[dict[str, str]]:
    """Search the logs of a service or an order."""
    return _events(subject)
