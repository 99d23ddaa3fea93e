"""The warm `python` beside a fresh one."""

import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.warm import python

PROGRAMS = {
    "surroundings": "import os, sys; print(sys.argv, os.getcwd(), os.environ['SKILLWAY_HOME'], input())",
    "status": "raise SystemExit(3)",
    "message": "raise SystemExit('no')",
    "exception": "raise KeyError('no')",
    "killed": "import os; os.kill(os.getpid(), 9)",
    "last words": """import atexit, threading
atexit.register(print, "at exit", end="")
threading.Timer(0.05, print, ["a thread"]).start()""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_ends_the_same(name, tmp_path):
    def ending(interpreter):
        command = [interpreter, "-c", PROGRAMS[name], "an argument"]
        done = subprocess.run(command, input="typed\n", capture_output=True, text=True, cwd=tmp_path)
        return done.returncode, done.stdout, done.stderr.splitlines()[-1:]

    assert ending(python()) == ending(sys.executable)


def test_a_kill_reaches_the_program():
    code = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    with subprocess.Popen([python(), "-c", code], stdout=subprocess.PIPE) as started:
        program = psutil.Process(int(started.stdout.readline()))
        started.kill()
    with suppress(psutil.NoSuchProcess):
        program.wait(60)
    assert not program.is_running()
