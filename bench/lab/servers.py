"""The system: an nginx that ends TLS for a few sites, and one more behind it for each, all on loopback.

The servers and every command run under libfaketime, so what they print is dated as the case is. File times are the
kernel's, so they are set back to the same clock after each change.
"""

import os
import random
import ssl
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from http.client import HTTPSConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SITES = ("shop", "wiki", "careers", "forum", "helpdesk", "gallery", "partners")
EDGE_PORT = 18443
_KEY = ec.generate_private_key(ec.SECP256R1())
_VISITOR = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_VISITOR.check_hostname, _VISITOR.verify_mode = False, ssl.CERT_NONE  # this process has the real clock
_MAIN = """include env.conf;
pid run/{name}.pid;
events {{}}
http {{
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    access_log off;
{body}
}}
"""
_APP = """    server {{
        listen 127.0.0.1:{port};
        listen unix:run/{site}.sock;
        root www/{site}/current;
        error_log logs/{site}.app.log warn;
        client_max_body_size 0;
        location = /healthz {{ return 200 "ok\\n"; }}
        location /upload {{ return 204; }}
    }}"""
_VHOST = """server {{
    listen 127.0.0.1:{edge} ssl;
    server_name {site}.localhost;
    ssl_certificate ../certs/{site}.pem;
    ssl_certificate_key ../certs/key.pem;
    access_log logs/{site}.access.log;
    error_log logs/{site}.error.log warn;
    client_max_body_size {limit};
    if (-f flags/{site}.maintenance) {{ return 503; }}
    location / {{
        proxy_pass http://127.0.0.1:{port};
    }}
}}
"""
_SCRIPTS = {
    "stop": """[ -f run/$1.pid ] || exit 0
kill $(cat run/$1.pid)
while [ -f run/$1.pid ] || [ -S run/$1.sock ]; do sleep 0.005; done""",
    "restart": """bin/stop $1 && nginx -p . -e logs/nginx.log -c conf/$1.conf || exit 1
until [ -s run/$1.pid ]; do sleep 0.005; done
echo "$1 started" """,
    "smoke": f"""check() {{ curl -sS -o /dev/null -w "$1 %{{http_code}}\\n" "${{@:2}}"; }}
check home https://$1.localhost:{EDGE_PORT}/
check upload --data-binary @spare/sample.bin https://$1.localhost:{EDGE_PORT}/upload/dry-run""",
}


def port_of(site: str) -> int:
    return 18500 + 10 * SITES.index(site)


def _certificate(host: str | None, end: datetime) -> bytes:
    """A site's, or with no host the authority's."""

    def named(name: str) -> x509.Name:
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])

    days = 90 if host else 3000
    builder = x509.CertificateBuilder(
        named("Lab CA"), named(host or "Lab CA"), _KEY.public_key(), days, end - timedelta(days), end
    )
    use = x509.SubjectAlternativeName([x509.DNSName(host)]) if host else x509.BasicConstraints(True, None)
    return builder.add_extension(use, False).sign(_KEY, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@contextmanager
def _faked_time(clock: Path) -> Iterator[dict[str, str]]:
    """The environment in which a program takes its time from this file."""
    if not (library := next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)):
        raise SystemExit("The lab needs libfaketime: install the Debian package faketime.")
    preload = {"LD_PRELOAD": str(library)}
    # One process owns the library's shared memory, and frees it. Each command would otherwise leave its own behind.
    owner = ["/bin/bash", "-c", "echo $FAKETIME_SHARED; read"]
    with subprocess.Popen(owner, env=preload, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        shared = {"FAKETIME_SHARED": process.stdout.readline().strip(), "FAKETIME_TIMESTAMP_FILE": str(clock)}
        yield preload | shared | dict.fromkeys(("FAKETIME_NO_CACHE", "DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"), "1")


class Servers:
    def __init__(self, folder: Path, faked: dict[str, str], now: datetime) -> None:
        self.folder = folder
        self._environment = {"PATH": "/usr/sbin:/usr/bin:/bin", "TZ": "UTC", "CURL_CA_BUNDLE": "certs/ca.pem"}
        self._environment |= {"HOME": str(folder), **faked}
        self.write("conf/env.conf", "".join(f"env {name};\n" for name in faked))
        self.set_clock(now)

    def set_clock(self, now: datetime) -> None:
        self.now = now
        self.write("clock.new", f"{now.timestamp() - time.time():+.0f}\n").replace(self.folder / "clock")

    def write(self, name: str, content: str | bytes) -> Path:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, command: str) -> tuple[int, str]:
        """A command's exit status, and all that it printed."""
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=30,
        )
        return done.returncode, done.stdout

    def change(self, command: str) -> str:
        status, output = self.run(command)
        if status:
            raise RuntimeError(f"{command}: {output}")
        self.date_files()
        return output

    def date_files(self) -> None:
        now = self.now.timestamp()
        for path in self.folder.rglob("*"):
            if path.lstat().st_mtime > now:
                os.utime(path, (now, now), follow_symlinks=False)

    def visit(self, site: str, path: str, agent: str, upload: int = 0) -> int:
        """One visitor's request. A large upload is only announced: the server refuses it by its length."""
        headers = {"Host": f"{site}.localhost", "User-Agent": agent}
        headers |= {"Content-Length": str(upload)} if upload else {}
        with closing(HTTPSConnection("127.0.0.1", EDGE_PORT, timeout=10, context=_VISITOR)) as connection:
            connection.request("POST" if upload else "GET", path, bytes(upload) if upload < 2**20 else None, headers)
            (response := connection.getresponse()).read()
            return response.status

    def issue(self, name: str, site: str, end: datetime) -> None:
        self.write(name, _certificate(f"{site}.localhost", end))

    def _add_site(self, site: str, rng: random.Random) -> None:
        values = {"site": site, "port": port_of(site), "edge": EDGE_PORT, "limit": rng.choice(["8m", "20m", "50m"])}
        self.write(f"conf/{site}.conf", _MAIN.format(name=site, body=_APP.format(**values)))
        self.write(f"conf/sites/{site}.conf", _VHOST.format(**values))
        self.issue(f"certs/{site}.pem", site, self.now + timedelta(days=rng.uniform(12, 85)))
        latest = rng.randrange(20, 400)
        for release in range(latest - rng.randint(1, 2), latest + 1):
            for page in ("index.html", "about.html", "app.js"):
                self.write(f"www/{site}/releases/r{release}/{page}", f"<h1>{site}</h1>\n" + " " * rng.randrange(900))
        (self.folder / f"www/{site}/current").symlink_to(f"releases/r{latest}")

    def install(self, sites: Sequence[str], rng: random.Random) -> None:
        for name in ("run", "logs", "tmp", "flags"):
            (self.folder / name).mkdir()
        for name, script in _SCRIPTS.items():
            self.write(f"bin/{name}", f"#!/bin/bash\n{script}\n").chmod(0o755)
        key = _KEY.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        self.write("certs/key.pem", key)
        self.write("certs/ca.pem", _certificate(None, self.now + timedelta(days=1500)))
        self.write("spare/sample.bin", bytes(6000))
        self.write("conf/edge.conf", _MAIN.format(name="edge", body="    include sites/*.conf;"))
        for site in sites:
            self._add_site(site, rng)
        self.change(" && ".join(f"bin/restart {name}" for name in (*sites, "edge")))


@contextmanager
def running(sites: Sequence[str], since: datetime, rng: random.Random) -> Iterator[Servers]:
    with TemporaryDirectory(prefix="lab-") as name, _faked_time(Path(name, "clock")) as faked:
        (folder := Path(name)).chmod(0o755)  # under root, nginx's workers run as nobody
        servers = Servers(folder, faked, since)
        try:
            servers.install(sites, rng)
            yield servers
        finally:
            servers.run("; ".join(f"bin/stop {name}" for name in ("edge", *sites)))
