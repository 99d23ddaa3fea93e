"""A `python` whose imports are already done.

The tests start about a thousand processes, and importing takes each of them half a second, or five with a model. So
one server imports everything, and forks a process for each. That process has the arguments, environment, folder and
standard streams that a fresh one would have, and ends with the same status.

It shares the server's hash seed, limits and rights, and no signal but a kill reaches it. A test of those, of a
process id or of what is imported, uses `sys.executable`. `pytest --cold` does so everywhere.
"""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
VARIABLE = "TESTS_WARM_PYTHON"


def python():
    """In place of `sys.executable`. It takes `-m MODULE`, `-c CODE` or a script, and then their arguments."""
    return os.environ.get(VARIABLE, sys.executable)


@contextmanager
def serving():
    """For this process and those it starts, such as xdist's workers."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen(64)
        launcher = Path(folder, "python")
        client = shlex.join([sys.executable, "-IS", str(HERE / "client.py"), address])
        launcher.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
        launcher.chmod(0o700)
        command = [sys.executable, "-P", HERE / "server.py", str(listener.fileno())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]):
            listener.close()  # so that a client fails, rather than waits, if the server has died
            os.environ[VARIABLE] = str(launcher)
            try:
                yield
            finally:
                del os.environ[VARIABLE]
