"""Measuring a command and reading its findings."""

import json
from pathlib import Path

from harness import BUILD, IOGAUGE, SOURCE, Scratch

PROGRAMS = BUILD / "tests/command/findings"
# On this disk a write takes 1 ns a byte, and a sync 1 ms.
ON_SLOW_DISK = ["sh", "-c", 'LD_PRELOAD="$LD_PRELOAD:$0" exec "$@"', PROGRAMS / "libslow_disk.so"]


class Judged(Scratch):
    runs = 0

    def judged(self, recording):
        report = json.loads(self.run_here(IOGAUGE, "report", recording, "--view=findings", "--format=json").stdout)
        self.findings, self.verdict = report["findings"], report["verdict"][0]
        self.elapsed = report["totals"][0]["elapsed_seconds"]
        return [finding["kind"] for finding in self.findings]

    def kinds(self, *command, options=(), within=(), **more):
        self.runs += 1
        self.recording = f"run{self.runs}"
        self.output = self.run_here(
            *within, IOGAUGE, "run", "-o", self.dir / self.recording, *options, "--", *command, **more
        )
        return self.judged(self.recording)

    def assert_near(self, seconds):
        self.assertAlmostEqual(self.findings[0]["seconds"], seconds, delta=seconds / 10)

    def assert_line_holds(self, text):
        finding = self.findings[0]
        self.assertEqual(Path(finding["file"] or "").name, finding["kind"] + ".c")
        lines = (SOURCE / "examples/faults" / Path(finding["file"]).name).read_text().splitlines()
        self.assertIn(text, lines[finding["line"] - 1])
