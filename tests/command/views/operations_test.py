"""The operations view, against strace and against arithmetic."""

import re
from collections import Counter
from pathlib import Path

import pytest
from harness import DATA, IOGAUGE, run
from judged import ON_SLOW_DISK
from recorded import Recorded, measure
from view_checks import OPERATE, measure_script, mount_of, sums, view

SYSTEM_CALLS = {
    "open": "open openat",
    "close": "close",
    "read": "read",
    "write": "write",
    "seek": "lseek",
    "stat": "stat newfstatat",
    "sync": "fsync",
    "truncate": "truncate ftruncate",
    "unlink": "unlink unlinkat rmdir",
    "rename": "rename renameat renameat2",
    "mkdir": "mkdir mkdirat",
    "lock": "flock fcntl",
    "access": "access faccessat",
    "link": "link linkat symlink symlinkat",
    "readlink": "readlink readlinkat",
    "setattr": "chmod fchmodat chown fchownat utimensat",
    "xattr": "getxattr",
    "statfs": "statfs",
}


def counts_in(rows):
    return {name: (row.number("calls"), row.number("failures")) for name, row in rows.items() if row["calls"] != "0"}


def counts_by_strace(rounds):
    run("strace", "-o", "log", OPERATE, "every", str(rounds))
    calls, failures = Counter(), Counter()
    for name, result in re.findall(r"^(\w+)\(.* = (-?\d+)", Path("log").read_text(), re.MULTILINE):
        for operation in (operation for operation, names in SYSTEM_CALLS.items() if name in names.split()):
            calls[operation] += 1
            failures[operation] += result == "-1"
    return calls, failures


@pytest.fixture
def expected():
    """What 30 rounds add to the calls that loading the program takes."""
    (calls, failures), (loading, failed_loading) = counts_by_strace(30), counts_by_strace(0)
    return {name: (calls[name] - loading[name], failures[name] - failed_loading[name]) for name in SYSTEM_CALLS}


@pytest.mark.parametrize("options", [[], ["--level", "count"], ["--level", "log"], ["--trap"]], ids=str)
def test_each_operation_has_the_calls_and_failures_that_strace_sees(expected, options):
    recorded = measure(OPERATE, "every", "30", options=options)

    assert counts_in(view(recorded, "operations", "operation", "--include", ".")) == expected
    if options != ["--trap"]:  # That also sees the loader's calls.
        assert counts_in(view(recorded, "operations", "operation")) == expected
        by_mount = view(recorded, "operations", "operation", "--per-filesystem")
        assert counts_in(by_mount) == expected
        assert {row["mount"] for row in by_mount.values()} == {mount_of(".")}


def test_the_rows_add_up_to_the_totals():
    recorded = measure_script("$OPERATE every 3; ls -lR /etc/apt | sort > list; python3 -c 'import json'")
    totals = recorded.totals()
    for options in ([], ["--per-filesystem"]):
        rows = [row for row in recorded.rows("--view", "operations", *options) if row["operation"] != "poll"]
        assert sums(rows, "calls", "bytes") == {
            "calls": sum(totals.number(column) for column in ("reads", "writes", "metadata_calls", "syncs")),
            "bytes": totals.number("bytes_read") + totals.number("bytes_written"),
        }
        times = (float(totals[f"{kind}_seconds"]) for kind in ("read", "write", "metadata", "sync"))
        assert sum(float(row["seconds"]) for row in rows) == pytest.approx(sum(times), abs=1e-5)


def test_a_call_counts_for_its_file_or_else_for_the_folder_of_its_name():
    recorded = measure(OPERATE, "every", "1")

    on_file = counts_in(view(recorded, "operations", "operation", "--include", "work/a"))
    assert (on_file["truncate"], on_file["lock"], on_file["rename"]) == ((1, 0), (2, 0), (1, 0))
    assert counts_in(view(recorded, "operations", "operation", "--include", "work/missing")) == {"open": (1, 1)}
    assert set(recorded.files()) == {"work/a", "work/b"}


def test_the_end_of_a_directory_is_no_failure():
    for name in ("folder/a", "folder/b", "folder/c"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    rows = view(measure(OPERATE, "list", "folder"), "operations", "operation", "--include", "folder")
    # Three names, the two of dots, and the end.
    assert counts_in(rows) == {"opendir": (1, 0), "readdir": (6, 0), "other metadata": (1, 0)}


@pytest.mark.parametrize("options", [[], ["--trap"]], ids=str)
def test_a_name_that_cannot_be_read_does_no_harm(options):
    assert view(measure(OPERATE, "bad-names", options=options), "operations", "operation")["unlink"]["failures"] == "2"


def test_latencies_are_those_of_a_disk_of_known_speed():
    rows = view(measure(*ON_SLOW_DISK, OPERATE, "every", "200"), "operations", "operation")
    sync = {column: float(rows["sync"][f"{column}seconds"]) for column in ("", "p50_", "p99_", "max_")}

    # No call took less than 1 ms, and at most half can have taken more than twice the mean.
    assert 0.001 * 7 / 8 <= sync["p50_"] <= 2 * sync[""] / 200 * 9 / 8
    assert sync["p50_"] <= sync["p99_"] <= sync["max_"] <= sync[""] - 199 * 0.001
    assert float(rows["seek"]["p50_seconds"]) < 0.0005


def test_waiting_for_a_lock_is_told_from_slow_storage_and_from_a_pipe():
    recorded = measure(OPERATE, "wait")
    rows = view(recorded, "operations", "operation")

    assert float(rows["lock"]["seconds"]) > 0.15
    assert float(rows["read"]["pipe_seconds"]) == pytest.approx(float(rows["read"]["seconds"]), rel=0.01)
    (finding,) = recorded.rows("--view", "findings")
    finding.check(kind="lock_waits", path=Path.cwd() / "lock")
    assert "not judged" not in recorded.text()


def test_an_old_recording_says_what_it_cannot_tell():
    old = Recorded(DATA / "recordings/v2")
    rows = view(old, "operations", "operation")

    assert "unlink" not in rows
    assert rows["read"]["calls"] == old.totals()["reads"]
    assert rows["read"]["p50_seconds"] == ""
    assert "does not hold" in old.text("--view", "operations", "--per-filesystem")


def test_each_operation_is_a_papi_event():
    events = run(IOGAUGE, "events").stdout
    for name in SYSTEM_CALLS.keys() | {"readdir"}:
        assert f"{name.upper()}_CALLS" in events
        assert f"{name.upper()}_NSEC" in events
