"""`iogauge run --trap`."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, SOURCE, run
from recorded import Recorded, measure, recording_in
from running import Running, eventually, status_of, text_of
from server import Server

KNOWN_BYTES = BUILD / "tests/trap/known_bytes"
SIGNALLED = BUILD / "tests/trap/signalled"
TRAPPING = recording_in("recording", "--trap")
BLOCKING_CALLS = ["read", "poll", "epoll_wait", "timed_recv"]
USR1 = str(signal.SIGUSR1.value)


def trap(*command, **options):
    return measure(*command, options=["--trap"], **options)


def check_against_strace(counted, *options_and_command):
    """A run of its own under strace gives the calls and bytes that the row must have."""
    os.mkdir("traces")
    with Running(
        "strace", "-ff", "-o", "traces/thread", "-e", "trace=read,pread64,write,pwrite64", *options_and_command
    ) as traced:
        assert traced.finish().returncode == 0
    seen = {"reads": 0, "writes": 0, "bytes_read": 0, "bytes_written": 0}
    for trace in Path("traces").iterdir():
        for line in trace.read_text().splitlines():
            if line.startswith(("---", "+++")) or line.endswith("<unfinished ...>"):
                continue
            reads = "read" in re.split("[(>]", line)[0]
            seen["reads" if reads else "writes"] += 1
            seen["bytes_read" if reads else "bytes_written"] += int(line.rpartition("=")[2].split()[0])
    counted.check(**seen)


def check_output(arguments, expected):
    """The untraced run must print it too, so that the expectation is the kernel's and not the test's."""
    with Running(SIGNALLED, *arguments) as untraced:
        assert untraced.finish().stdout == expected
    trapped = trap(SIGNALLED, *arguments)
    assert (trapped.stdout, trapped.stderr) == (expected, "")


def test_a_static_c_program_reports_its_known_bytes():
    trapped = trap(KNOWN_BYTES, "alone")
    # It reads 24 whole pieces, a short one, and the end.
    trapped.file("data").check(bytes_written=100_000, writes=100, bytes_read=100_000, reads=26, opens=1, POSIX_SEEKS=1)
    trapped.totals().check(unseen_bytes_written=0)
    assert "were trapped, which inflates" in trapped.text()
    assert "were trapped, which inflates" in trapped.text("--view", "files")
    check_against_strace(trapped.totals(), KNOWN_BYTES, "alone")


def test_a_go_program_reports_its_known_bytes():
    private = {"GOCACHE": Path.cwd() / "cache", "GOPATH": Path.cwd() / "go", "CGO_ENABLED": "0"}
    run("go", "build", "-o", "program", SOURCE / "tests/trap/known_bytes.go", variables=private)

    data = trap("./program").file("data")

    # It reads 48 whole pieces, a short one, and the end.
    data.check(bytes_written=200_000, writes=200, POSIX_MAX_BYTE_WRITTEN=199_999, bytes_read=200_000, reads=50)
    # The runtime's own I/O varies, so only this file is compared.
    check_against_strace(data, "-P", Path.cwd() / "data", "./program")


def test_threads_forks_and_execs_are_followed():
    trapped = trap(KNOWN_BYTES, "family")
    files = trapped.files()
    files["threads"].check(bytes_written=4 * 50 * 100, POSIX_MAX_BYTE_WRITTEN=4 * 50 * 100 - 1)
    files["forked"].check(bytes_written=111, POSIX_MAX_BYTE_WRITTEN=110)
    files["spawned"].check(bytes_written=21)
    files["execed"].check(bytes_written=21)
    for process, written in zip(trapped.rows("--per-rank"), [20_000 + 101 + 21, 10, 21], strict=True):
        process.check(bytes_written=written, ending="exit status 0")
    check_against_strace(trapped.totals(), KNOWN_BYTES, "family")


def test_requests_whose_results_are_never_seen_are_not_kept_without_end_and_the_report_says_so():
    trapped = trap(KNOWN_BYTES, "ring")
    trapped.file("data").check(writes=2000)
    assert "calls were not counted" in trapped.text()


def test_a_trapped_child_that_outlives_the_command_goes_on_working():
    with Running(*TRAPPING, "sh", "-c", "(until [ -e go ]; do sleep 0.01; done; echo survived >late) &") as job:
        assert eventually(lambda: status_of(job.pid, "State") == "Z")
        Path("go").touch()
        assert eventually(lambda: text_of("late") == "survived\n")
        assert eventually(lambda: "still running" not in Recorded("recording").text())
        Recorded("recording").file("late").check(bytes_written=9)


def test_plain_run_gives_a_static_program_the_kernels_totals_and_names_trap():
    plain = run(IOGAUGE, "run", "-o", "recording", "--", KNOWN_BYTES, "alone")
    for part in ("the kernel's totals", "100,000 written", "--trap"):
        assert part in plain.stderr
    totals = Recorded("recording").totals()
    totals.check(bytes_written="", unseen_bytes_written=100_000)
    # exec reads the program's headers too.
    assert 100_000 <= totals.number("unseen_bytes_read") < 110_000


def test_a_trapped_program_keeps_its_exit_status():
    trap("sh", "-c", "exit 42", status=42).totals().check(ending="exit status 42")
    trap("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM).totals().check(ending="killed by SIGTERM")
    missing = os.path.abspath("missing")
    message = trap(missing, status=127).stderr
    assert missing in message
    assert "No such file" in message


def test_a_trapped_program_keeps_its_signals():
    check_output(["handlers"], "raised: 6\nqueued: 55\nfault: caught\n")

    with_masks = ["env", "--ignore-signal=HUP", "--block-signal=USR2"]
    masks = ["grep", "^Sig[BI]", "/proc/self/status"]
    inherited = run(*with_masks, *TRAPPING, *masks).stdout
    assert "SigBlk:\t0000000000000800" in inherited
    assert inherited == run(*with_masks, *masks).stdout


def test_a_signal_to_iogauge_reaches_the_trapped_program():
    with Server(launcher=TRAPPING) as server:
        server.serve("w")
        os.kill(server.pid, signal.SIGTERM)
        assert eventually(lambda: status_of(server.own_pid, "State") == "")
        assert server.finish().returncode == -signal.SIGTERM
    Recorded("recording").file("log").check(bytes_written=1100)


@pytest.mark.parametrize("call", BLOCKING_CALLS)
def test_a_handler_interrupts_a_trapped_call_or_restarts_it_as_it_does_untraced(call):
    check_output([call, USR1, "interrupting"], "EINTR, 1 handled\n")
    check_output([call, USR1, "restarting"], "completed, 1 handled\n" if call == "read" else "EINTR, 1 handled\n")


def test_a_restarted_read_counts_once():
    trap(SIGNALLED, "read", USR1, "restarting").rows("--per-rank")[0].check(reads=1, bytes_read=1)


@pytest.mark.parametrize(
    "name, disposition",
    [("USR1", "ignored"), ("TSTP", "ignored"), ("CHLD", "default"), ("WINCH", "default"), ("CONT", "default")],
)
def test_an_ignored_signal_wakes_no_trapped_call(name, disposition):
    for call in BLOCKING_CALLS:
        check_output([call, str(signal.Signals[f"SIG{name}"].value), disposition], "completed, 0 handled\n")


def test_ignored_signals_do_not_put_off_a_trapped_calls_timeout():
    check_output(["timeout"], "timed out\n")


def test_a_trapped_program_can_stop_and_continue_its_child():
    check_output(["stops"], "stopped by STOP, silent\nstopped by TSTP, silent\nexit status 7\n")


def test_a_trapped_job_stops_and_continues_as_a_whole():
    with Running(*TRAPPING, "cat") as job:
        job.send("before\n")
        job.await_output("before\n")

        os.killpg(job.pid, signal.SIGTSTP)
        assert eventually(lambda: status_of(job.pid, "State") == "T")
        job.send("after\n")
        # A program that had not stopped would answer in this time.
        time.sleep(0.1)
        assert job.stdout == "before\n"

        os.killpg(job.pid, signal.SIGCONT)
        done = job.finish()
    assert (done.returncode, done.stdout) == (0, "before\nafter\n")


def test_when_the_tracer_is_killed_the_program_and_its_children_do_not_go_on():
    with Server(launcher=[*TRAPPING, "sh", "-c", '"$0"; echo went on']) as server:
        server.serve("w")
        tracer = int(status_of(server.own_pid, "TracerPid"))
        assert tracer > 0

        os.kill(tracer, signal.SIGKILL)

        assert eventually(lambda: status_of(server.own_pid, "State") in ("", "Z"))
        done = server.finish()
    assert done.returncode == -signal.SIGKILL
    assert done.stdout.endswith("served 1\n")
    Recorded("recording").file("log").check(bytes_written=1100)
    assert "if the tracer dies, the kernel kills the program" in run(IOGAUGE, "run", "--help").stdout
