"""Running a program bare and in each way that loads the library."""

import shutil

from harness import BUILD, IOGAUGE, LIBRARY, Scratch

MODES = {
    "run": [IOGAUGE, "run", "-q", "-o", "out", "--"],
    "preload": ["env", f"LD_PRELOAD={LIBRARY}", "IOGAUGE_OUTPUT=out"],
    "none": ["env", f"LD_PRELOAD={LIBRARY}", "IOGAUGE_LEVEL=none"],
}
MEASURING = ("run", "preload")


def workload(name):
    return BUILD / "tests/library/harm" / name


class InEachMode(Scratch):
    def run_in(self, mode, *command, **options):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        return self.run_here(*MODES[mode], *command, **options)

    def check_as_bare(self, *command, status=0, modes=tuple(MODES), then=None, **options):
        """`then` looks at the recording of each mode that makes one. Returns the bare run's output."""
        bare = self.run_here(*command, status=status, **options)
        for mode in modes:
            with self.subTest(mode=mode, command=command):
                done = self.run_in(mode, *command, status=status, **options)
                self.assertEqual((done.stdout, done.stderr), (bare.stdout, bare.stderr))
                if then and mode in MEASURING:
                    then()
        return bare.stdout

    def compile(self, name, text, *options, compiler="cc"):
        (self.dir / f"{name}.c").write_text(text)
        self.run_here(compiler, "-D_GNU_SOURCE", f"{name}.c", "-o", name, *options)
        return self.dir / name

    def report(self, *options, status=0):
        return self.run_here(IOGAUGE, "report", "out", *options, status=status).stdout

    def total(self, column):
        return int(self.rows("out")[0][column])
