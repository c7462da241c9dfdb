"""What each process was, what it used, and how it ended."""

import os
import resource
import sys
from pathlib import Path

import pytest
from harness import SOURCE, run
from load_checks import BYPASS, MIB, both_ways, check_distrusted, in_shell, notes_of, preload, process_of, report_of
from recorded import measure

BURN = "import time; block = b'x' * (200 << 20)\nwhile time.process_time() < 0.4: pass\n"


def trapped(*command):
    return measure(*command, options=["--trap"])


@pytest.mark.parametrize("record", [measure, preload, trapped])
@pytest.mark.parametrize("ending", ["", "import os; os.kill(os.getpid(), 9)"], ids=["exits", "killed"])
def test_a_process_has_its_parent_command_times_and_memory(record, ending):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    recorded = record(*in_shell("sleep 0.2", [sys.executable, "-S", "-c", BURN + ending]))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)

    shell, sleep, python = report_of(recorded)["processes"]
    assert sleep["parent"] == python["parent"] == shell["pid"]
    assert sleep["command"] == "sleep 0.2"
    assert python["ending"] == ("killed by SIGKILL" if ending else "exit status 0")
    assert sleep["elapsed_seconds"] >= 0.199
    assert python["start"] >= sleep["start"] + sleep["elapsed_seconds"] - 0.001
    assert 0.3 <= python["elapsed_seconds"] <= shell["elapsed_seconds"] - 0.19
    assert 200 * MIB < python["peak_memory"] < 250 * MIB
    whole = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    assert (
        shell["cpu_seconds"]
        < 0.1
        < 0.39
        <= python["cpu_seconds"]
        <= report_of(recorded)["totals"][0]["cpu_seconds"]
        <= whole
    )


def test_a_small_child_does_not_get_the_peak_memory_of_its_large_parent():
    recorded = measure(sys.executable, "-c", "import subprocess; block = b'x' * (200 << 20); subprocess.run('true')")
    assert 100_000 < process_of(recorded, "true")["peak_memory"] < 20 * MIB


def test_storage_bytes_tell_the_cache_from_the_disk():
    if run("stat", "-f", "-c", "%T", ".").stdout.strip() not in ("ext2/ext3", "xfs"):
        pytest.skip("the test's folder is not on ext4 or XFS")
    copy = ["dd", "if=file", "of=/dev/null", "bs=1M", "status=none"]
    written = measure("dd", "if=/dev/zero", "of=file", "bs=1M", "count=8", "conv=fsync", "status=none").totals()
    cached = measure(*copy).totals()
    with open("file") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    cold = measure(*copy).totals()

    # The kernel also charges the file system's own blocks, which were over 1 MiB beside other tests.
    assert 8 * MIB <= written.number("storage_bytes_written") < 12 * MIB
    assert cached.number("storage_bytes_read") < MIB
    assert 8 * MIB <= cold.number("storage_bytes_read") < 9 * MIB


def needs_namespaces():
    if run("unshare", "-pmf", "true", status=None).returncode != 0:
        pytest.skip("namespaces cannot be made here")


def test_storage_bytes_are_unknown_on_a_file_system_that_is_not_known_to_count_them():
    needs_namespaces()
    Path("queues").mkdir()
    recorded = measure("unshare", "-m", *in_shell("mount -t mqueue none queues", "touch queues/q", "cat queues/q"))

    assert process_of(recorded, "cat")["storage_bytes_read"] is None
    assert process_of(recorded, "touch")["storage_bytes_read"] is not None
    recorded.file("queues/q").check(mount=Path("queues").absolute())


@both_ways
@pytest.mark.parametrize("starter", ["shell", "system"])
def test_a_program_that_exits_by_its_own_system_call_has_its_status(record, starter):
    by_system = [sys.executable, "-c", f"import os; os.system('exec {BYPASS} exit')"]
    bypass = process_of(record(*(in_shell([BYPASS, "exit"]) if starter == "shell" else by_system)), "bypass")
    assert bypass["ending"] == "exit status 7"
    assert bypass["elapsed_seconds"] > 0


def test_a_go_program_with_c_code_has_its_status_and_its_bytes_go_to_the_right_files():
    run("go", "build", "-o", "mixed", SOURCE / "tests/command/load/workloads/with_c.go")
    recorded = measure(*in_shell("./mixed"))

    assert process_of(recorded, "mixed")["ending"] == "exit status 7"
    assert [recorded.file(f"file{size}").number("bytes_written") for size in (1, 2, 3)] == [100, 200, 300]

    alone = preload("./mixed", status=7)
    assert process_of(alone, "mixed")["ending"] == "exit status unknown"
    check_distrusted(alone, "as Go programs do")


def test_a_killed_childs_end_is_right_after_its_parent_has_become_another_program():
    recorded = measure("bash", "-c", "sh -c 'kill -9 $$'; sleep 1; exec true")
    assert process_of(recorded, "sh")["elapsed_seconds"] < 0.9


@both_ways
def test_a_process_that_dies_with_its_pid_namespace_is_not_running(record):
    needs_namespaces()
    recorded = record("unshare", "-pf", "sh", "-c", "tail -f /dev/null & sleep 0.3")

    assert process_of(recorded, "tail")["ending"] == "killed by SIGKILL"
    assert process_of(recorded, "tail")["elapsed_seconds"] > 0.2
    assert "separately" not in notes_of(recorded)


def test_the_processes_of_a_job_that_timed_out_were_killed():
    # The parent does not wait, since one that is killed inside its wait takes the child's status with it.
    recorded = measure("timeout", "0.5", "sh", "-c", "sleep 60 & exec tail -f /dev/null", status=124)
    assert [process_of(recorded, name)["ending"] for name in ("tail", "sleep")] == ["killed by SIGTERM"] * 2
    assert 0.3 < process_of(recorded, "sleep")["elapsed_seconds"] < 30
