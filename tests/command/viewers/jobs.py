"""Small real runs, for the tests in this folder."""

from harness import BUILD, IOGAUGE, Scratch, mpirun


def ring(ranks, *arguments):
    return [*mpirun(ranks), BUILD / "tests/command/viewers/ring", *arguments]


def dd(file, size, count):
    return ["dd", "if=/dev/zero", f"of={file}", f"bs={size}", f"count={count}", "status=none"]


class Jobs(Scratch):
    def iogauge(self, *arguments, **options):
        return self.run_here(IOGAUGE, *arguments, **options)

    def record(self, name, command, *options, status=0):
        self.iogauge("run", "-q", "-o", name, *options, "--", *command, status=status)
        return name
