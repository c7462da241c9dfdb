"""Small real runs, for the tests in this folder."""

import os

from harness import BUILD, IOGAUGE, Scratch


def ring(ranks, *arguments):
    options = ["--oversubscribe", "--bind-to", "none", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
    settings = {"mpi_yield_when_idle": "1", "pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo"}
    options += [word for setting in settings.items() for word in ("--mca", *setting)]
    return ["mpirun.openmpi", *options, "-n", str(ranks), BUILD / "tests/viewers/ring", *arguments]


def dd(file, size, count):
    return ["dd", "if=/dev/zero", f"of={file}", f"bs={size}", f"count={count}", "status=none"]


class Jobs(Scratch):
    def iogauge(self, *arguments, **options):
        return self.run_here(IOGAUGE, *arguments, **options)

    def record(self, name, command, *options, status=0):
        self.iogauge("run", "-q", "-o", name, *options, "--", *command, status=status)
        return name
