"""`iogauge attach`."""

import os
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import IOGAUGE, run
from recorded import Recorded
from running import Running, eventually, status_of
from server import SERVER, Server


@pytest.fixture
def server():
    with Server() as server:
        yield server


def attach(pid, recording="recording"):
    return [IOGAUGE, "attach", str(pid), "-o", recording]


@contextmanager
def attached_to(server, recording="recording"):
    with Running(*attach(server.pid, recording)) as attached:
        assert eventually(lambda: attached.stderr)
        assert f"attached to process {server.pid}" in attached.stderr
        yield attached


def end_with(number, attached):
    os.kill(attached.pid, number)
    return attached.finish()


def check_unharmed(server):
    assert status_of(server.pid, "TracerPid") == "0"
    server.serve("w")
    done = server.finish()
    assert (done.returncode, done.stderr) == (0, "")


def check_refused(pid, reason, command=(IOGAUGE,)):
    message = run(*command, "attach", str(pid), "-o", "refused", status=1).stderr
    assert f"cannot attach to process {pid}" in message
    assert reason in message
    assert message.count("\n") == 1
    assert not os.path.exists("refused")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGTSTP"])
def test_it_counts_until_it_is_told_to_end_with_names_and_offsets_of_files_that_were_open(server, name):
    server.serve("ww")
    with attached_to(server) as attached:
        server.serve("wwwf")
        done = end_with(signal.Signals[name], attached)
    check_unharmed(server)

    assert done.returncode == 0
    for part in (os.path.abspath("log"), "inflates times", "left running"):
        assert part in done.stderr
    files = Recorded("recording").files()
    files["log"].check(opens=0, writes=3, bytes_written=300, POSIX_CONSEC_WRITES=2)
    files["log"].check(POSIX_MAX_BYTE_WRITTEN=1000 + 5 * 100 - 1)
    files["table"].check(bytes_read=30, POSIX_MAX_BYTE_READ=5000 + 5 * 10 - 1)
    files["child"].check(bytes_written=33)


@pytest.mark.parametrize("seconds, times", [("0.2", 1), ("0.000001", 20)])
def test_it_ends_by_itself_after_its_duration_and_does_not_wake_epoll_wait(server, seconds, times):
    for recording in map(str, range(times)):
        assert eventually(lambda: status_of(server.pid, "State") == "S" or server.stderr)
        run(*attach(server.pid, recording), "--duration", seconds)
        totals = Recorded(recording).totals()
        assert float(totals["elapsed_seconds"]) >= 0.9 * float(seconds)
        totals.check(bytes_written=0)
    check_unharmed(server)


def test_it_ends_with_the_process_whose_parent_still_gets_its_status(server):
    with attached_to(server) as attached:
        server.serve("w")
        assert server.finish().returncode == 0
        assert attached.finish().returncode == 0
    Recorded("recording").totals().check(ending="exit status 0")
    Recorded("recording").file("log").check(bytes_written=100)


def test_a_stopped_process_is_still_stopped_afterwards():
    # A stop would make the usual server's epoll_wait fail.
    with Running(SERVER, "cat") as cat:
        cat.send("before\n")
        cat.await_output("before\n")
        os.kill(cat.pid, signal.SIGSTOP)
        assert eventually(lambda: status_of(cat.pid, "State") == "T")
        cat.send("after\n")

        run(*attach(cat.pid), "--duration", "0.1")

        assert eventually(lambda: status_of(cat.pid, "State") == "T")
        assert cat.stdout == "before\n"
        os.kill(cat.pid, signal.SIGCONT)
        assert cat.finish().stdout == "before\nafter\n"


def test_attaching_100_times_leaves_a_busy_programs_output_unchanged():
    writes_seen = 0
    with Server("busy") as server:
        for _ in range(100):
            run(*attach(server.pid), "-q", "--duration", "0.005")
            writes_seen += Recorded("recording").totals().number("writes")
            shutil.rmtree("recording")
        assert writes_seen > 0
        check_unharmed(server)

    for thread in range(4):
        output = Path(f"count-{thread}").read_text()
        steps = output.count("\n") - 1
        # pytest would take minutes to show the difference between two such long texts.
        is_unchanged = output == "".join(f"{step}\n" for step in range(steps)) + f"{steps} steps\n"
        assert is_unchanged


def test_killing_it_leaves_the_process_running_and_keeps_what_was_counted(server):
    with attached_to(server) as attached:
        server.serve("ww")
        # If the tracer dies just as epoll_wait is entered, the kernel itself interrupts that call.
        assert eventually(lambda: status_of(server.pid, "State") == "S")
        assert end_with(signal.SIGKILL, attached).returncode == -signal.SIGKILL
    check_unharmed(server)
    Recorded("recording").file("log").check(bytes_written=200)


def test_a_process_that_has_ended_is_refused():
    with Running("true") as ended:
        assert eventually(lambda: status_of(ended.pid, "State") == "Z")
        check_refused(ended.pid, "already ended")
        ended.finish()
        check_refused(ended.pid, "no such process")


def test_a_process_that_is_already_traced_is_refused(server):
    with attached_to(server) as first:
        # The message must give the id that ps shows, and not that of the tracing thread.
        check_refused(server.pid, f"already traced by process {first.pid}")
        server.serve("w")
        assert end_with(signal.SIGINT, first).returncode == 0
    check_unharmed(server)


def test_a_process_that_the_user_may_not_trace_is_refused():
    """Only root can have a process of another user. Anyone else gets one that forbids tracing."""
    with Server("undumpable") as server:
        if os.geteuid() == 0:
            # The build tree may be closed to other users.
            os.chmod(".", 0o777)
            copy = shutil.copy(IOGAUGE, Path.cwd())
            as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", copy]
            check_refused(server.pid, "belongs to another user (uid 0)", as_nobody)
        else:
            check_refused(server.pid, "ptrace is")
        check_unharmed(server)
