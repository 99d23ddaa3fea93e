"""What goes wrong, and what only looks odd. Each is a real change, made by a command."""

from dataclasses import dataclass

_VHOST = "conf/sites/{site}.conf"
_EDGE = " && bin/restart edge"


@dataclass(frozen=True)
class Fault:
    cause: str
    inject: str
    status: int | None
    """What a visitor then gets for the home page or, with 413, for an upload. None if only TLS fails."""
    fix: str = ""
    signs: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    """The facts that raise the suspicion, and those that confirm it."""


KNOWN = (
    Fault("backend_down", "bin/stop {site}", 502, "bin/restart {site}", ("errors",), ("process",)),
    Fault(
        "wrong_upstream_port",
        f"sed -i s/:{{port}}/:{{other_port}}/ {_VHOST}{_EDGE}",
        502,
        f"sed -i s/:{{other_port}}/:{{port}}/ {_VHOST}{_EDGE}",
        ("errors",),
        ("process", "upstream", "listener"),
    ),
    Fault(
        "certificate_expired",
        "cp spare/expired.pem certs/{site}.pem" + _EDGE,
        None,
        "cp spare/renewed.pem certs/{site}.pem" + _EDGE,
        ("probe",),
        ("certificate",),
    ),
    Fault(
        "unreadable_files",
        "chmod 000 www/{site}/current/*.html",
        403,
        "chmod 644 www/{site}/current/*.html",
        ("app log",),
        ("files",),
    ),
    Fault(
        "broken_release_link",
        "ln -sfn releases/r{missing} www/{site}/current",
        404,
        "ln -sfn releases/$(ls -v www/{site}/releases | tail -1) www/{site}/current",
        ("app log",),
        ("release",),
    ),
    Fault(
        "upload_limit_too_low",
        f"sed -i -E 's/(body_size) .*/\\1 {{small}};/' {_VHOST}{_EDGE}",
        413,
        f"sed -i -E 's/(body_size) .*/\\1 20m;/' {_VHOST}{_EDGE}",
        ("errors",),
        ("limit",),
    ),
    Fault(
        "maintenance_left_on",
        "touch flags/{site}.maintenance",
        503,
        "rm flags/{site}.maintenance",
        ("requests",),
        ("flags",),
    ),
)
_DOWN, _PORT, _EXPIRED, _UNREADABLE, _LINK, _LIMIT, _ = KNOWN
PAIRS = [(first, second) for first in (_DOWN, _PORT, _UNREADABLE, _LINK) for second in (_EXPIRED, _LIMIT)]
"""Neither of two hides the other."""
LOOKALIKES = (
    Fault("backend_on_wrong_address", "sed -i s/127.0.0.1/127.0.0.2/ conf/{site}.conf && bin/restart {site}", 502),
    Fault("wrong_document_root", "sed -i s,/current,/public, conf/{site}.conf && bin/restart {site}", 404),
    Fault("deny_rule", f"sed -i '/proxy_pass/i deny all;' {_VHOST}{_EDGE}", 403),
    Fault("backend_draining", "sed -i '/root /a return 503;' conf/{site}.conf && bin/restart {site}", 503),
)
UNSEEN = (
    Fault("redirect_loop", f"sed -i '/proxy_pass/i return 301 $request_uri;' {_VHOST}{_EDGE}", 301),
    Fault("certificate_for_another_host", "cp spare/another.pem certs/{site}.pem" + _EDGE, None),
    Fault(
        "staging_password", f"sed -i '/proxy_pass/i auth_basic staging; auth_basic_user_file x;' {_VHOST}{_EDGE}", 401
    ),
    Fault("tls_to_plain_backend", f"sed -i s,http://,https://, {_VHOST}{_EDGE}", 502),
)
ODDITIES = (
    "bin/stop {neighbour}",
    "touch flags/{neighbour}.maintenance",
    "touch flags/{site}.beta",
    "touch www/{site}/current/deploy.lock && chmod 600 www/{site}/current/deploy.lock",
    "cp spare/expiring.pem certs/{site}.pem" + _EDGE,
    f"sed -i '/location/i \\    # was: proxy_pass http://127.0.0.1:8080;' {_VHOST}",
)
"""None of these harms the site."""
