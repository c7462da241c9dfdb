"""What the generators make of a changed table in events/layers/."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import SOURCE, run


def add_row(row: str) -> int:
    """Copies events/ here with the row added to the POSIX layer, and returns the row's line."""
    shutil.copytree(SOURCE / "events", "events")
    table = Path("events/layers/posix.tsv")
    table.write_text(table.read_text() + row.replace("; ", "\t") + "\n")
    return table.read_text().count("\n")


def test_a_new_field_is_an_event_in_each_direction_and_is_in_the_schema() -> None:
    add_row("Transfers.retries; number; sum; calls; -; POSIX_{READ|WRITE}_RETRIES; Repeated {reads|writes}")
    run(sys.executable, "events/generate.py", "events.md")
    run(sys.executable, "events/generate_layers.py", "generated_schema.inc")
    assert "| `POSIX_READ_RETRIES` | sum | calls | Repeated reads |" in Path("events.md").read_text()
    assert "| `POSIX_WRITE_RETRIES` | sum | calls | Repeated writes |" in Path("events.md").read_text()
    assert " sizes*10 retries\n" in Path("generated_schema.inc").read_text()


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("Transfers.new; float; sum; calls; -; POSIX_NEW; Text", "a field cannot have the type float"),
        ("Transfers.new; number; product; calls; -; POSIX_NEW; Text", "the merge must be"),
        ("Transfers.new; number; sum; calls; cheap; POSIX_NEW; Text", "the marks must be"),
        ("Transfers.new; number; sum; calls; -; POSIX_NEW; Text", "POSIX_NEW is declared twice"),
        ("OpenSeekStat.new; number; sum; calls; -; POSIX_{A|B}; Text", "{A|B} does not fit"),
        ("Transfer.new; number; sum; calls; -; POSIX_NEW; Text", "no part holds this struct"),
    ],
)
def test_a_bad_row_is_rejected_by_file_and_line(row: str, reason: str) -> None:
    line = add_row(row)
    assert f"posix.tsv:{line}: {reason}" in run(sys.executable, "events/generate.py", "events.md", status=1).stderr
