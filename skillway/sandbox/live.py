"""The demo's tools: five synthetic services as they are now. The demo copies this file into its workspace."""

from typing import Any

from skill_store.text.times import now
from skillway.sandbox.services import Service

_STATES: dict[str, dict[str, Any]] = {
    "billing": {"fault": "disk_full", "logging": "disk_full"},
    "checkout": {"fault": "connection_leak", "logging": "connection_leak"},
    "mailer": {"fault": "cipher_mismatch", "logging": "certificate_expired"},
    "search": {"earlier": "disk_full"},
    "ledger": {},
}


def _service(named_in: str) -> Service:
    """For a name that is none of them, the tools of the first say that there is no such thing."""
    name = next((name for name in _STATES if name in named_in), "billing")
    return Service(name, now(), len(name), **_STATES[name])


def shell(command: str) -> str:
    """Run a command on the services' host."""
    return _service(command).shell(command)


def health(service: str) -> dict[str, Any]:
    """Send a service a test request."""
    return _service(service).health(service)


def pool(service: str) -> dict[str, Any]:
    """Read how many of a service's database connections are in use."""
    return _service(service).pool(service)


def certificate(service: str) -> dict[str, Any]:
    """Read a service's certificate."""
    return _service(service).certificate(service)
