"""The demo's tools: five synthetic services as they are now. The demo copies this file into its workspace."""

import time
from pathlib import Path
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
_MENDED_SECONDS = 120
"""Then it breaks again, so that a fix can be tried more than once."""


def _mended(name: str) -> Path:
    """An approval may come from another process, so a fix leaves a file."""
    return Path(__file__).with_name(f"demo_mended_{name}")


def _service(named_in: str) -> Service:
    """For a name that is none of them, the tools of the first say that there is no such thing."""
    name = next((name for name in _STATES if name in named_in), "billing")
    is_mended = _mended(name).exists() and time.time() - _mended(name).stat().st_mtime < _MENDED_SECONDS
    return Service(name, now(), len(name), **{} if is_mended else _STATES[name])


def shell(command: str) -> str:
    """Run a command on the services' host."""
    service = _service(command)
    fault, output = service.fault, service.shell(command)
    if service.fault != fault:
        _mended(service.name).touch()
    return output


def health(service: str) -> dict[str, Any]:
    """Send a service a test request."""
    return _service(service).health(service)


def pool(service: str) -> dict[str, Any]:
    """Read how many of a service's database connections are in use."""
    return _service(service).pool(service)


def certificate(service: str) -> dict[str, Any]:
    """Read a service's certificate."""
    return _service(service).certificate(service)
