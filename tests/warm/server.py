"""`server.py DESCRIPTOR`: forks a process for each client of that socket, until its own standard input closes."""

import atexit
import gc
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib import import_module

PACKAGES = ["skill_store", "replay", "evolve", "agent", "skillway"]
LIBRARIES = [
    "cryptography.fernet",
    "dateparser.date",
    "detect_secrets.core.plugins.util",
    "dspy",
    "jsonschema",
    "litellm",
    "mcp.server.stdio",
    "pandas",
    "phonenumbers",
    "sqlglot",
    "uvicorn",
]
"""Those that the product imports only when it needs them."""


def import_everything():
    from agent.model import quiet_imports

    gc.disable()
    quiet_imports()
    modules = [
        module.name for name in PACKAGES for module in pkgutil.walk_packages(import_module(name).__path__, f"{name}.")
    ]
    for name in modules + LIBRARIES:
        if not name.endswith("__main__"):
            import_module(name)
    gc.freeze()  # or each child would copy every page, just to collect
    gc.enable()


def become(client):
    """Take over a client's streams, environment and folder. Gives its arguments."""
    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    with client.makefile("rb") as request:
        arguments, environment, folder = marshal.load(request)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    time.tzset()
    tempfile.tempdir = None
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    return arguments


def run(arguments):
    match arguments:
        case ["-m", module, *rest]:
            sys.argv = [module, *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", code, *rest]:
            sys.argv = ["-c", *rest]
            exec(code, {"__name__": "__main__"})
        case [script, *_]:
            sys.argv = arguments
            runpy.run_path(script, run_name="__main__")


def run_to_the_end(arguments):
    """End as the interpreter does, short of taking every module apart, which takes longer than most commands."""
    status = 0
    try:
        run(arguments)
    except SystemExit as ending:
        status = ending.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    gc.collect()
    sys.stdout.flush()
    sys.stderr.flush()
    return status


def serve(client):
    """Run the client's command in a child, which is killed if the client is, and tell the client how it ended."""
    arguments = become(client)
    if not (child := os.fork()):
        client.close()
        os._exit(run_to_the_end(arguments))
    os.closerange(0, 3)

    def follow():
        with suppress(OSError):
            client.recv(1)
        if not ended.is_set():
            os.kill(child, signal.SIGKILL)

    ended = threading.Event()
    threading.Thread(target=follow, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    ended.set()
    with suppress(OSError):
        client.sendall(str(status).encode())


def main():
    listener = socket.socket(fileno=int(sys.argv[1]))

    def is_wanted():
        return 0 not in select.select([0, listener], [], [])[0]

    if is_wanted():
        import_everything()
    while is_wanted():
        with listener.accept()[0] as client:
            if not os.fork():
                try:
                    listener.close()
                    serve(client)
                except BaseException:
                    sys.excepthook(*sys.exc_info())
                finally:
                    os._exit(1)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


with suppress(KeyboardInterrupt):
    main()
