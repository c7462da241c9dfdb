"""Trapping on a kernel that is too old for it, which a seccomp filter stands in for."""

import os

from harness import BUILD, IOGAUGE, run
from recorded import Recorded
from running import status_of
from server import Server

ON_OLD_KERNEL = [BUILD / "tests/trap/old_kernel", IOGAUGE]
WRITE = ["dd", "if=/dev/zero", "of=data", "bs=1000", "count=3", "status=none"]


def check_one_line_with_the_reason(message):
    assert "this kernel is too old" in message
    assert "Linux 5.3" in message
    assert message.count("\n") == 1


def test_run_says_why_and_measures_without_trapping():
    done = run(*ON_OLD_KERNEL, "run", "-q", "--trap", "--", *WRITE)
    check_one_line_with_the_reason(done.stderr)
    assert done.stderr.endswith("; measuring without --trap\n")
    (recording,) = set(os.listdir()) - {"data"}
    Recorded(recording).file("data").check(bytes_written=3000, writes=3)


def test_run_refuses_if_the_user_named_the_recording():
    done = run(*ON_OLD_KERNEL, "run", "--trap", "-o", "recording", "--", *WRITE, status=1)
    check_one_line_with_the_reason(done.stderr)
    assert os.listdir() == []


def test_attach_refuses_and_leaves_the_process_alone():
    with Server() as server:
        server.serve("w")
        done = run(*ON_OLD_KERNEL, "attach", str(server.pid), "-o", "recording", "--duration", "1", status=1)
        check_one_line_with_the_reason(done.stderr)
        assert f"cannot attach to process {server.pid}" in done.stderr
        assert not os.path.exists("recording")
        assert status_of(server.pid, "TracerPid") == "0"
        server.serve("w")
        assert server.finish().returncode == 0
