"""Reports on a recording that lacks a part, and on what is no recording. damaged_test.cpp changes single fields."""

import os
import shutil
from pathlib import Path

import pytest
from harness import IOGAUGE, LIBRARY, run
from recorded import parse_csv
from used_files import USE_FILES, UsedFiles

THREE_PROCESSES = "write 100 first fork write 20 second read 20 second fork write 3 third".split()


def test_the_processes_are_reported_without_the_launchers_file():
    used = UsedFiles(*THREE_PROCESSES)
    os.truncate(used.path / "run.iog", 100)

    report = used.refusal("--format", "csv")

    assert "run.iog" in report.stderr
    assert "truncated" in report.stderr
    parse_csv(report.stdout)[0].check(bytes_written=123)


def test_an_empty_process_file_is_named_in_a_note():
    """A process that is just starting has such a file, so it is no error."""
    used = UsedFiles(*THREE_PROCESSES)
    file = used.file_of_rank(1)
    os.truncate(file, 0)
    for part in (str(file), "empty", os.path.abspath("third")):
        assert part in used.text()


@pytest.mark.parametrize(
    "name, reason",
    [
        ("missing", "No such file"),
        ("empty", "not an iogauge recording"),
        ("unbegun", "empty"),
        ("notes.txt", "not an iogauge recording"),
    ],
)
def test_what_is_no_recording_at_all_is_refused_by_name(name, reason):
    os.mkdir("empty")
    os.mkdir("unbegun")
    Path("unbegun/run.iog").touch()
    Path("notes.txt").write_text("some notes\n")
    Path("earlier").write_text("an earlier report")

    (message,) = run(IOGAUGE, "report", os.path.abspath(name), "-o", "earlier", status=1).stderr.splitlines()

    assert os.path.abspath(name) in message
    assert reason in message
    assert Path("earlier").read_text() == "an earlier report"


def test_a_recording_of_nothing_but_the_jobs_launcher_is_refused_with_that_reason():
    shutil.copy(USE_FILES, "mpirun")
    os.mkdir("out")
    run("./mpirun", variables={"LD_PRELOAD": LIBRARY, "IOGAUGE_OUTPUT": os.path.abspath("out")})
    for arguments in ("report out", "diff out out", "export out --to darshan -o log"):
        message = run(IOGAUGE, *arguments.split(), status=1).stderr
        assert "'out'" in message
        assert "only the job's launcher" in message
