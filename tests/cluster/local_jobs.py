"""Jobs that record as a site's would, in a folder that stands for a node's memory."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import LIBRARY, run

# Debian has both: nobody and daemon.
OTHER_USER, THIRD_USER = 65534, 1


class LocalJobs:
    def __init__(self):
        self.folder = Path.cwd() / "local"
        self.folder.mkdir()
        for shared in (Path.cwd(), self.folder):
            shared.chmod(0o1777)
        self.variables = {"IOGAUGE_LOCAL_DIR": str(self.folder)}
        self.preloaded = self.variables | {"LD_PRELOAD": shutil.copy(LIBRARY, Path.cwd())}

    @staticmethod
    def account(user):
        if user is not None and os.geteuid() != 0:
            pytest.skip("only root can act as several users")
        return {} if user is None else {"user": user, "group": user, "extra_groups": []}

    def run(self, script, user=None, **variables):
        return run("sh", "-c", script, variables=self.preloaded | variables, **self.account(user))

    def start(self, script, user=None, **variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        return subprocess.Popen(
            ["sh", "-c", script], env=os.environ | self.preloaded | variables, **pipes, **self.account(user)
        )

    def left(self):
        return sorted(os.listdir(self.folder))
