"""A pytest plugin that makes each TEST_CASE of a *_test.cpp a test, which runs in a process of its own.

A case with the tag [full] runs only with --full. A case runs once for each of the tags [mpich] and [openmpi] that it
has, with that name in TESTED_MPI.
"""

import re

import pytest
from harness import BUILD, MPI_MARKS, SOURCE, run

SKIPPED = 77


def pytest_collect_file(file_path, parent):
    return Catch2File.from_parent(parent, path=file_path) if file_path.name.endswith("_test.cpp") else None


class Catch2File(pytest.File):
    @property
    def program(self):
        folder = self.path.parent.relative_to(SOURCE / "tests")
        return BUILD / "tests" / "_".join([*folder.parts, "tests"])

    def names(self, tag=""):
        listing = ["--filenames-as-tags", "--list-test-names-only", f"[#{self.path.stem}]{tag}"]
        # Catch2's exit status is the number of names.
        return run(self.program, *listing, status=None).stdout.splitlines()

    def collect(self):
        names = self.names() if self.program.exists() else []
        if not names:
            yield NotBuilt.from_parent(self, name="is built")
            return
        full = self.names("[full]")
        with_mpi = {mpi: self.names(f"[{mpi}]") for mpi in MPI_MARKS}
        for name in names:
            for mpi in [mpi for mpi in with_mpi if name in with_mpi[mpi]] or [None]:
                case = Catch2Case.from_parent(self, name=f"{name}[{mpi}]" if mpi else name)
                case.title, case.variables = name, {"TESTED_MPI": mpi} if mpi else {}
                for mark in MPI_MARKS.get(mpi, []) + ([pytest.mark.full] if name in full else []):
                    case.add_marker(mark)
                yield case


class NotBuilt(pytest.Item):
    """Stands for the cases of a file, so that a partial build can still run the other files."""

    def runtest(self):
        pytest.fail(f"{self.parent.program} lacks the tests of this file; scripts/test builds it", pytrace=False)


class Catch2Case(pytest.Item):
    def runtest(self):
        escaped = re.sub(r"""([][\\,*~"])""", r"\\\1", self.title)
        only_this = f"[#{self.path.stem}]{escaped}"
        options = ["--filenames-as-tags", "--warn", "NoTests"]
        done = run(self.parent.program, *options, only_this, variables=self.variables, cwd=BUILD, status=None)
        if done.returncode == SKIPPED:
            pytest.skip(f"{self.nodeid}: {done.stderr.rpartition('SKIPPED: ')[2].strip()}")
        if done.returncode != 0:
            pytest.fail(f"{done.stdout}{done.stderr}The exit status is {done.returncode}.", pytrace=False)
        print(done.stdout)

    def reportinfo(self):
        return self.path, 0, self.name
