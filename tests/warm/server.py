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
from functools import cache
from importlib import import_module

PACKAGES = ["skill_store", "replay", "evolve", "agent", "skillway"]
LIBRARIES = [
    "anyio._backends._asyncio",
    "clevercsv",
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
"""Those that are imported only at first use."""
STOP = 0
"""Standard input, which closes when the tests end."""


def subclasses(kind):
    for each in kind.__subclasses__():
        yield each
        yield from subclasses(each)


def prepare():
    """Do once what every process would do as it starts."""
    gc.disable()
    import pydantic
    import typer

    from agent.model import quiet_imports
    from skillway.cli import app

    quiet_imports()
    for package in PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if not module.name.endswith("__main__"):
                import_module(module.name)
    for library in LIBRARIES:
        import_module(library)
    for model in list(subclasses(pydantic.BaseModel)):
        if model.__module__.partition(".")[0] in PACKAGES:
            model.model_rebuild(raise_errors=False)
    typer.main.get_command = cache(typer.main.get_command)
    typer.main.get_command(app)
    gc.freeze()  # or each child would copy every page, just to collect
    gc.enable()


def take_over(streams, environment, folder):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    time.tzset()
    tempfile.tempdir = None
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)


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


def start(client, inherited):
    """Fork a process for a client's request, and give its id. It closes the server's `inherited` sockets."""
    streams = socket.recv_fds(client, 1, 3)[1]
    with client.makefile("rb") as request:
        arguments, environment, folder = marshal.load(request)
    if child := os.fork():
        for stream in streams:
            os.close(stream)
        return child
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.set_wakeup_fd(-1)
        for each in (client, *inherited):
            each.close()
        take_over(streams, environment, folder)
        status = run_to_the_end(arguments)
    finally:
        os._exit(status)


def serve(listener):
    """A client is told how its process ended, and a process is killed once its client has gone."""
    ended, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    clients = {}
    while STOP not in (ready := select.select([STOP, listener, ended, *clients.values()], [], [])[0]):
        if ended in ready:
            ended.recv(4096)
        for child, client in list(clients.items()):
            if client in ready:
                os.kill(child, signal.SIGKILL)
            reaped, status = os.waitpid(child, 0 if client in ready else os.WNOHANG)
            if reaped:
                with clients.pop(child), suppress(OSError):
                    client.sendall(b"%d" % os.waitstatus_to_exitcode(status))
        if listener in ready:
            client = listener.accept()[0]
            try:
                clients[start(client, [listener, ended, wakeup, *clients.values()])] = client
            except EOFError, ConnectionError:  # it was killed before it had asked
                client.close()
    for child in clients:
        os.kill(child, signal.SIGKILL)


def main():
    listener = socket.socket(fileno=int(sys.argv[1]))
    if STOP not in select.select([STOP, listener], [], [])[0]:  # a run that starts no process pays nothing
        prepare()
        serve(listener)


with suppress(KeyboardInterrupt):
    main()
os._exit(0)
