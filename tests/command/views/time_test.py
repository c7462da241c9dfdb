"""Bandwidth, where the time went, the steps of a workflow, and the timeline."""

import json
import re
import tempfile
from pathlib import Path

import pytest
from harness import DATA, IOGAUGE, darshan_samples, run
from judged import ON_SLOW_DISK
from recorded import Recorded, measure
from view_checks import OPERATE, measure_script, mount_of, sums, view

WRITTEN = 5 * (20 << 20)


def write_times(recorded):
    """The time that each process spent writing, by the independent account of its threads' totals."""
    return [
        float(row["write_seconds"])
        for row in recorded.rows("--view", "processes")
        if int(row["bytes_written"]) >= WRITTEN
    ]


def check_bandwidth(recorded, size, seconds, tolerance=0.03):
    rows = (recorded.totals(), recorded.file("out"), view(recorded, "filesystems", "mount")[mount_of(".")])
    for row in rows:
        assert row.number("write_bytes_per_second") == pytest.approx(size / seconds, rel=tolerance)


def test_bandwidth_is_that_of_a_disk_of_known_speed():
    recorded = measure(*ON_SLOW_DISK, OPERATE, "write", "out")

    check_bandwidth(recorded, WRITTEN, *write_times(recorded))
    assert recorded.totals().number("write_bytes_per_second") < 1e9
    assert recorded.totals()["read_bytes_per_second"] == ""


def test_the_times_of_processes_add_up_if_they_follow_one_another():
    recorded = measure_script("for step in 1 2 3; do slowly write out; done")
    check_bandwidth(recorded, 3 * WRITTEN, sum(write_times(recorded)))


def test_parallel_workers_take_the_time_of_the_slowest():
    recorded = measure_script(
        "for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 LOCAL_RANK=$rank slowly write out & done; wait",
    )
    check_bandwidth(recorded, 3 * WRITTEN, max(write_times(recorded)))


@pytest.mark.alone
@pytest.mark.parametrize(("how", "lanes"), [("at-once", 4), ("in-turn", 1)])
def test_threads_count_like_processes(how, lanes):
    recorded = measure(*ON_SLOW_DISK, OPERATE, "threads", how)
    check_bandwidth(recorded, 4 * WRITTEN, write_times(recorded)[0] / lanes, tolerance=0.4)


def test_a_named_pipe_among_files_without_a_name_does_not_take_their_bandwidth():
    script = "mkfifo pipe; for name in 1 2 3 4 5 6; do printf %99999s > $name; done; exec 3<> pipe"
    recorded = measure_script(script, options=["--max-files", "1"])
    seconds = float(recorded.totals()["write_seconds"])
    assert 6 * 99999 / recorded.totals().number("write_bytes_per_second") >= seconds * 0.99


def test_a_jobs_bandwidth_leaves_pipes_and_devices_out():
    recorded = measure_script("head -c 1M /dev/zero | cat > /dev/null")
    assert recorded.totals()["write_bytes_per_second"] == ""
    assert recorded.file("(pipes)")["write_bytes_per_second"] == ""
    assert "/s" not in re.search(r"\n +reads .*", recorded.text())[0]


def test_a_logs_bandwidth_is_its_bytes_over_the_slowest_ranks_time():
    log = Recorded(darshan_samples() / "v3.10-vpic.darshan")
    (row,) = [row for row in log.rows("--view", "files", "--counters") if row["MPIIO_BYTES_WRITTEN"]]
    expected = row.number("bytes_written") / float(row["MPIIO_F_SLOWEST_RANK_TIME"])
    assert row.number("write_bytes_per_second") == pytest.approx(expected, rel=0.01)


def test_the_time_is_divided_into_computing_io_and_waiting():
    recorded = measure(*ON_SLOW_DISK, OPERATE, "compute")
    totals = recorded.totals()
    parts = [float(totals[f"time_{part}_seconds"]) for part in ("computing", "in_io", "in_mpi", "waiting")]

    assert parts[0] == pytest.approx(0.3, abs=0.05)
    assert parts[1] >= WRITTEN / 1e9
    assert parts[2] == 0
    assert parts[3] >= 0.28
    assert sum(parts) == pytest.approx(float(recorded.rows("--view", "processes")[0]["elapsed_seconds"]), abs=1e-6)
    shares = re.search(r"time: (\d+)% computing, (\d+)% file I/O, (\d+)% waiting\n", recorded.text()).groups()
    assert list(map(int, shares)) == pytest.approx([100 * part / sum(parts) for part in parts if part], abs=0.51)


def test_waiting_on_a_pipe_is_no_file_io_and_a_parents_waiting_is_not_counted():
    recorded = measure_script("(sleep 0.5; echo x) | cat > out")
    totals = recorded.totals()
    lives = [float(row["elapsed_seconds"]) for row in recorded.rows("--view", "processes")]

    assert float(totals["time_in_io_seconds"]) < float(totals["read_seconds"]) / 2
    assert float(totals["time_waiting_seconds"]) < sum(lives) - 0.9
    assert "% on pipes and sockets)" in recorded.text()
    assert re.search(r"from pipes, sockets +2 +2 ", recorded.text())


def test_the_processes_view_is_a_tree_and_files_name_their_steps():
    recorded = measure_script("sh -c 'seq 1000 > list; sort list > sorted; true'; wc -l sorted")
    rows = recorded.rows("--view", "processes")

    assert [(row["command"].split()[0], row["depth"]) for row in rows] == [
        ("sh", "0"),
        ("sh", "1"),
        ("seq", "2"),
        ("sort", "2"),
        ("wc", "1"),
    ]
    assert [row["parent"] for row in rows[1:]] == [rows[index]["pid"] for index in (0, 1, 1, 0)]
    assert rows[2]["bytes_written"] == str(Path("list").stat().st_size)
    assert sums(rows, "bytes_read", "bytes_written") == sums([recorded.totals()], "bytes_read", "bytes_written")
    assert re.search(rf"{rows[3]['pid']}      sort list\n", recorded.text("--view", "processes"))
    steps = view(recorded, "files", "path", "--steps")["list"]
    steps.check(written_by=f"seq[{rows[2]['pid']}]", read_by=f"sort[{rows[3]['pid']}]")


@pytest.mark.parametrize("options", [[], ["--trap"]], ids=str)
def test_the_timeline_has_each_phase_in_its_place_and_adds_up(options):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        recorded = measure(OPERATE, "phases", f"{folder}/last", options=options)
    columns = ("bytes_read", "bytes_written", "metadata_calls", "reads", "writes")
    rows = recorded.rows("--view", "timeline")
    by_mount = recorded.rows("--view", "timeline", "--per-filesystem")

    assert sums(rows, *columns) == sums(by_mount, *columns) == sums([recorded.totals()], *columns)
    assert [row["start"] for row in rows[1:]] == [row["end"] for row in rows[:-1]]
    assert rows[-1]["end"] == recorded.totals()["elapsed_seconds"]
    phases = []
    for row in (row for row in rows if row["metadata_calls"] != "0" or row["bytes_written"] != "0"):
        if not phases or float(row["start"]) - float(phases[-1][-1]["end"]) > 0.3:
            phases.append([])
        phases[-1].append(row)
    assert [sums(phase, "bytes_written")["bytes_written"] for phase in phases] == [100_000, 0, 777]
    assert sums(phases[1], "metadata_calls") == {"metadata_calls": 500}
    in_memory = [row for row in by_mount if row["mount"] == "/dev/shm"]
    assert sums(in_memory, "bytes_written", "metadata_calls") == {"bytes_written": 777, "metadata_calls": 2}
    assert float(in_memory[0]["end"]) > 0.8
    assert len(recorded.text("--view", "timeline", "--top", "10").splitlines()) <= 12


@pytest.mark.parametrize("version", [1, 2])
def test_the_views_of_an_old_recording_add_up(version):
    old = Recorded(DATA / f"recordings/v{version}")
    expected = sums([old.totals()], "bytes_read", "bytes_written")
    for name in ("filesystems", "timeline", "processes"):
        assert sums(old.rows("--view", name), *expected) == expected, name
    assert {row["metadata_calls"] for row in old.rows("--view", "timeline")} == {""}


def test_every_view_of_every_sample_log_adds_up():
    for path in sorted(darshan_samples().glob("*.darshan")):
        log = Recorded(path)
        expected = sums([log.totals()], "bytes_read", "bytes_written")
        assert sums(log.rows("--view", "filesystems"), *expected) == expected, path
        assert sums([row for row in log.rows("--view", "folders") if row["depth"] == "0"], *expected) == expected, path
        for name in ("operations", "timeline", "processes"):
            json.loads(run(IOGAUGE, "report", path, "--view", name, "--format", "json").stdout)
