"""A job keeps its data however it ends, and runs on whatever happens to its recording."""

import os
import signal
from pathlib import Path

import pytest
from harness import IOGAUGE, run
from recorded import Recorded, measure, recording_in, total
from run_checks import check_nothing_unseen, size_of, workload, write_lines
from running import Running, eventually

ALL_THE_WORK = {"bytes_written": 1000, "writes": 10}
MANY_FILES = workload("jobs", "many_files")
WORKERS = """
import multiprocessing, signal, sys

def work(index, done):
    with open(f"part-{index}", "wb") as part:
        part.write(bytes(1000 * (index + 1)))
    done.release()
    if index == 0:
        signal.pause()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    done = context.Semaphore(0)
    workers = [context.Process(target=work, args=(index, done)) for index in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        done.acquire()
    workers[0].terminate()
    for worker in workers:
        worker.join()
"""


def check_only_detail_lost(recorded, note):
    recorded.totals().check(bytes_written=20_000, writes=2000)
    files = recorded.files()
    assert total(files, "bytes_written") == 20_000
    assert files["(other files)"].number("bytes_written") > 0
    assert note in recorded.text()


@pytest.mark.parametrize("as_child", [False, True])
@pytest.mark.parametrize(
    "scenario, status, ending",
    [
        ("work", 0, "exit status 0"),
        ("is_killed", -signal.SIGKILL, "killed by SIGKILL"),
        ("crashes", -signal.SIGSEGV, "killed by SIGSEGV"),
        ("exits_at_once", 3, "exit status 3, by _exit"),
        ("executes_unmeasured", 0, "ended by exec"),
    ],
)
def test_every_completed_call_is_kept_and_the_report_says_how_the_program_ended(scenario, status, ending, as_child):
    parent = ["bash", "-c", '"$@"; exit $?', "bash"] if as_child else []
    measured = measure(*parent, *workload("jobs", scenario), status=128 - status if as_child and status < 0 else status)
    measured.file("file").check(**ALL_THE_WORK)
    assert ending in measured.rows("--per-rank")[-1]["ending"]
    assert ending in measured.text()


def test_a_process_is_one_process_through_exec():
    measured = measure(*workload("jobs", "executes"), status=4)
    measured.file("file").check(bytes_written=1005, POSIX_MAX_BYTE_WRITTEN=1004)
    measured.totals().check(processes=1)


def test_a_child_whose_only_io_is_the_flush_at_exit_has_ended_normally():
    processes = measure(*workload("jobs", "forks_with_full_buffer")).rows("--per-rank")
    assert len(processes) == 2
    for process in processes:
        process.check(bytes_written=4, ending="exit status 0")


@pytest.fixture
def reported_job():
    """Gives a job that is still running, after a report on it."""
    with Running(*recording_in("out"), *workload("jobs", "pauses")) as job:
        job.await_output("ready")
        Recorded("out").file("file").check(**ALL_THE_WORK)
        Recorded("out").totals().check(ending="still running")
        yield job


def test_a_running_job_can_be_reported_on_and_goes_on(reported_job):
    assert reported_job.finish().returncode == 0
    Recorded("out").file("later").check(bytes_written=1)
    Recorded("out").totals().check(ending="exit status 0")


def test_joined_jobs_are_still_running_if_any_of_them_is(reported_job):
    ended = measure("true").path
    for first, second in (("out", ended), (ended, "out")):
        Recorded(first).rows(second)[0].check(ending="still running")


def test_a_job_can_be_reported_on_after_it_is_killed_together_with_iogauge(reported_job):
    os.killpg(reported_job.pid, signal.SIGKILL)
    assert reported_job.finish().returncode == -signal.SIGKILL
    assert eventually(lambda: Recorded("out").totals()["ending"].startswith("end not recorded"))
    Recorded("out").file("file").check(**ALL_THE_WORK)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_workers_are_all_there_whether_they_exit_or_are_terminated(method):
    Path("workers.py").write_text(WORKERS)
    measured = measure("python3", "workers.py", method)
    files = measured.files()
    for index in range(3):
        files[f"part-{index}"].check(bytes_written=1000 * (index + 1))
    assert "killed by SIGTERM" in measured.text()


def test_the_recipes_of_a_parallel_make_and_the_stages_of_their_pipelines_are_all_there():
    write_lines(1000, "input")
    Path("Makefile").write_text("all: a b c d\na b c d:\n\tcat input | tr 1 2 | sort > $@\n")
    measured = measure("make", "-j4")
    files = measured.files()
    files["input"].check(bytes_read=40_000, opens=4)
    for target in "abcd":
        files[target].check(bytes_written=10_000)
    measured.totals().check(processes=1 + 4 * 4)
    check_nothing_unseen(measured)


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", """env -i LD_PRELOAD="$LD_PRELOAD" /bin/sh -c 'echo four > file'"""],
        workload("jobs", "spawns_with_preload_alone"),
    ],
    ids=["env", "spawn"],
)
def test_a_child_that_keeps_only_ld_preload_is_still_measured(command):
    measure(*command).file("file").check(bytes_written=5)


def test_the_bytes_of_a_child_that_clears_its_environment_are_reported_as_unseen():
    measured = measure("env", "-i", "dd", "if=/dev/zero", "of=file", "bs=100000", "count=3", "status=none")
    totals = measured.totals()
    totals.check(bytes_written=0, unseen_bytes_written=300_000)
    assert 300_000 <= totals.number("unseen_bytes_read") < 330_000
    assert "some I/O bypassed the library" in measured.text()


def test_past_max_files_files_share_a_row():
    measured = measure(*MANY_FILES, options=["--max-files", "50"])
    check_only_detail_lost(measured, "raise it with --max-files")
    assert len(measured.files()) <= 51
    measured.file("file-0040").check(bytes_written=10)


@pytest.mark.parametrize(
    "limit, note", [(65536, "the recording could not grow"), (100, "could not make a recording of their own")]
)
def test_a_file_size_limit_costs_detail_and_not_the_run(limit, note):
    check_only_detail_lost(measure("prlimit", f"--fsize={limit}", *MANY_FILES), note)


def test_a_file_size_limit_on_iogauge_itself_lets_the_program_run_unmeasured():
    done = run("prlimit", "--fsize=1000", IOGAUGE, "run", "-o", "out", "--", *workload("jobs", "work"))
    assert size_of("file") == 1000
    assert "File too large" in done.stderr
    assert "unmeasured" in done.stderr


def run_on_small_disk(*command, preparation=""):
    """The mount ends with its namespace, so the recording is copied out to copy/out."""
    probe = run("unshare", "-Urm", "mount", "-t", "tmpfs", "none", ".", status=None)
    if probe.returncode != 0:
        pytest.skip(f"cannot mount a small disk in a user namespace: {probe.stderr}")
    script = f'mkdir disk && mount -t tmpfs -o size=128k none disk || exit; {preparation}"$@" && cp -r disk copy'
    # The mount stands for a disk, so the memory budget must not be what protects it.
    done = run("unshare", "-Urm", "sh", "-c", script, "sh", *recording_in("disk/out", "--max-memory", "1G"), *command)
    assert size_of("file-1999") == 10
    return done


def test_a_full_disk_during_the_run_costs_only_detail():
    run_on_small_disk(*MANY_FILES)
    check_only_detail_lost(Recorded("copy/out"), "the recording could not grow")


def test_a_nearly_full_disk_has_space_for_the_first_pages_of_a_process():
    fill = 'fallocate -l $(($(stat -f -c %a disk) * 4096 - 8192)) disk/ballast; exec "$@"'
    run_on_small_disk("env", "IOGAUGE_LEVEL=none", "sh", "-c", fill, "sh", "env", "IOGAUGE_LEVEL=time", *MANY_FILES)
    recorded = Recorded("copy/out")
    recorded.totals().check(bytes_written=20_000)
    assert "the recording could not grow" in recorded.text()
    assert "of their own" not in recorded.text()


def test_a_full_disk_before_a_child_starts_keeps_its_totals():
    run_on_small_disk("sh", "-c", 'head -c 128k /dev/zero > disk/ballast 2>&-; "$@"', "sh", *MANY_FILES)
    recorded = Recorded("copy/out")
    recorded.totals().check(bytes_written=20_000 + size_of("copy/ballast"))
    assert "could not make a recording of their own" in recorded.text()


def test_a_full_disk_from_the_start_lets_the_program_run_unmeasured():
    done = run_on_small_disk(*MANY_FILES, preparation="fallocate -l 128k disk/ballast; ")
    assert "No space left on device" in done.stderr
    assert "unmeasured" in done.stderr


@pytest.mark.full
def test_five_million_calls_are_all_counted():
    measured = measure(*workload("jobs", "many_calls"))
    measured.file("/dev/null").check(writes=5_000_000, bytes_written=5_000_000)
    check_nothing_unseen(measured)
