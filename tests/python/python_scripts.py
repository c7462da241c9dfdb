"""Runs scripts that use the Python package, with the build's command and libpapi."""

import json
import sys
import textwrap
from pathlib import Path

from harness import PYTHON_PACKAGE, SOURCE, run
from recorded import measure

PACKAGE = SOURCE / "python"
PRELUDE = """
import json, os, sys
import iogauge

def read(size, name="input"):
    fd = os.open(name, os.O_RDONLY)
    assert len(os.read(fd, size)) == size
    os.close(fd)

def fork(work, *arguments):
    child = os.fork()
    if child == 0:
        work(*arguments)
        os._exit(0)
    return child

def wait(*children):
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * len(children)

def in_child(work, *arguments):
    wait(fork(work, *arguments))

def refusal(*events):
    try:
        with iogauge.count(*events):
            return None
    except iogauge.Error as error:
        return str(error)

def give(*values):
    print(json.dumps(values, default=dict), flush=True)
"""


def script(text):
    """Gives the command for a script, which finds a megabyte in each of the files `input` and `other`."""
    for name in ("input", "other"):
        Path(name).write_bytes(bytes(1_000_000))
    Path("script.py").write_text(PRELUDE + textwrap.dedent(text))
    return [sys.executable, "script.py"]


def bare(text, **variables):
    return json.loads(run(*script(text), variables=PYTHON_PACKAGE | variables).stdout)


def measured(text, *options, status=0):
    return measure(*script(text), options=options, status=status, variables=PYTHON_PACKAGE)


def states(recording, *options):
    return {row["name"]: row for row in recording.rows("--view", "regions", *options)}
