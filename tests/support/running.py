"""Programs that run while a test looks at them."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path


def eventually(condition):
    """Polls for up to a minute, and says whether the condition became true."""
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


def text_of(file):
    """A file that does not exist yet, or any more, counts as empty."""
    try:
        return Path(file).read_bytes().decode(errors="surrogateescape")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def status_of(pid, field):
    """Returns the first word of that line of /proc/PID/status, or nothing if the process is gone."""
    rows = (line.split() for line in text_of(f"/proc/{pid}/status").splitlines())
    return next((row[1] for row in rows if row[0] == f"{field}:"), "")


class Running:
    """A program in a process group of its own. Unless it has finished, the group is killed at the end of `with`.

    Its outputs are files, so that a child which outlives it and keeps them open cannot make the test wait.
    """

    def __init__(self, *command, variables=None, cwd=None):
        self.outputs = tempfile.TemporaryDirectory()
        with open(f"{self.outputs.name}/stdout", "w") as stdout, open(f"{self.outputs.name}/stderr", "w") as stderr:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                env={**os.environ, **(variables or {})},
                cwd=cwd,
                bufsize=0,
                process_group=0,
            )
        self.pid = self.process.pid

    def wait_until_ready(self):
        """A subclass can wait here for the program's first words. If that fails, the program is still killed."""

    def __enter__(self):
        try:
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.finish()
        self.outputs.cleanup()

    @property
    def stdout(self):
        return text_of(f"{self.outputs.name}/stdout")

    @property
    def stderr(self):
        return text_of(f"{self.outputs.name}/stderr")

    def send(self, text):
        self.process.stdin.write(text.encode())

    def await_output(self, text):
        assert eventually(lambda: text in self.stdout), f"no {text!r} in:\n{self.stdout}{self.stderr}"

    def finish(self):
        """Closes its input and waits. A negative `returncode` is the signal that ended it."""
        self.process.stdin.close()
        return subprocess.CompletedProcess(self.process.args, self.process.wait(), self.stdout, self.stderr)
