"""A report on a running job must not mistake a process that starts or ends meanwhile for a loss."""

from pathlib import Path

import pytest
from harness import IOGAUGE, LIBRARY
from load_checks import report_of
from recorded import Recorded
from running import Running, eventually

# Each round leaves an orphan, calls exec twice, and ends three processes in the ordinary way.
BUSY = "for n in $(seq 100); do (sleep 0.02 &); sleep 0.02; echo > started; done; echo > finished; read line"


@pytest.mark.parametrize("has_launcher", [True, False], ids=["run", "preloaded"])
def test_processes_that_end_or_exec_during_a_report_are_not_called_killed_or_unmeasured(has_launcher):
    preloading = ["env", f"LD_PRELOAD={LIBRARY}", f"IOGAUGE_OUTPUT={Path('out').absolute()}"]
    with Running(*([IOGAUGE, "run", "-o", "out", "--"] if has_launcher else preloading), "sh", "-c", BUSY):
        assert eventually(Path("started").exists)
        reports = [report_of(Recorded("out"))]
        while not Path("finished").exists():
            reports.append(report_of(Recorded("out")))
        assert len(report_of(Recorded("out"))["processes"]) > 200

    notes = "\n".join(note for report in reports for note in report["notes"])
    assert "killed" not in notes
    assert "not measured" not in notes
    # Without a launcher, nothing tells whether an orphan that has no file yet will ever have one.
    assert "left no record" not in notes or not has_launcher
