"""The fast path of `iogauge run --trap`."""

import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import IOGAUGE, PYTHON_PACKAGE, SOURCE, run
from recorded import Recorded, measure, recording_in
from running import Running, eventually, status_of

pytestmark = pytest.mark.needs("zydis")

HERE = SOURCE / "tests/trap"
BUILDS = {"glibc": ["cc", "-static", "-fexceptions"], "musl": ["musl-gcc", "-static"]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patched")
    for name, compiler in BUILDS.items():
        run(*compiler, "-O1", "-D_GNU_SOURCE", "-pthread", HERE / "patched.c", "-o", folder / name)
    return folder


@pytest.fixture(params=BUILDS)
def program(request, built):
    return built / request.param


def trap(*command, options=(), **more):
    return measure(*command, options=["--trap", *options], **more)


def patched_calls(recorded):
    found = re.search(r"([\d,]+) of [\d,]+ reads and writes ran in patched code", recorded.text())
    return int(found[1].replace(",", "")) if found else 0


def write_input(size):
    Path("input").write_bytes(bytes(offset % 251 for offset in range(size)))


def test_threads_under_a_storm_of_signals_count_exactly_and_no_handler_sees_a_stub(program):
    calls = 100_000
    size = sum(1 + call % 7 for call in range(calls))
    write_input(size)

    trapped = trap(program, "storm")

    handled = int(trapped.stdout)
    assert handled > 100
    files = trapped.files()
    # Each thread's first transfer follows no other.
    files["input"].check(
        reads=4 * calls, bytes_read=4 * size, POSIX_CONSEC_READS=4 * (calls - 1), POSIX_MAX_BYTE_READ=size - 1
    )
    for thread in range(4):
        files[f"copy{thread}"].check(writes=calls, bytes_written=size, POSIX_CONSEC_WRITES=calls - 1)
        assert Path(f"copy{thread}").read_bytes() == Path("input").read_bytes()
    trapped.totals().check(reads=4 * calls + handled, bytes_read=4 * size + 3 * handled)
    assert patched_calls(trapped) > 0.9 * 8 * calls


def test_a_blocked_patched_read_is_interrupted_restarted_and_cancelled_as_untraced(program):
    run(program, "blocked")
    trapped = trap(program, "blocked")
    # Three threads pass 100 bytes through their pipes, and two get one more, of which one is read.
    trapped.file("(pipes)").check(bytes_written=302, bytes_read=301, reads=301)
    assert patched_calls(trapped) > 500


def test_patching_does_not_cut_another_threads_write_short(program):
    assert patched_calls(trap(program, "long_write")) > 150


def test_patching_does_not_cut_short_a_call_that_is_running_in_the_kernel(program):
    assert patched_calls(trap(program, "long_call")) > 80


def test_a_patched_site_can_make_the_call_that_unmaps_its_stub(built):
    assert patched_calls(trap(built / "glibc", "unmap_stubs")) > 80


def test_forked_children_and_a_new_program_get_their_own_buffers_and_the_shared_position(program):
    trapped = trap(program, "family")
    assert Path("shared").read_text() == 3 * ("p" * 1000 + "c" * 1000)
    trapped.file("shared").check(writes=6000, POSIX_MAX_BYTE_WRITTEN=5999, POSIX_CONSEC_WRITES=6 * 999)
    trapped.file("execed").check(writes=1000, POSIX_MAX_BYTE_WRITTEN=999)
    for process, written in zip(trapped.rows("--per-rank"), [4000, 1000, 1000, 1000], strict=True):
        process.check(bytes_written=written)
    # The child of vfork runs in its parent's memory, and traps.
    assert 5800 < patched_calls(trapped) < 6000


def test_generated_unmapped_and_rewritten_code_behaves_as_untraced(program):
    run(program, "code")
    trapped = trap(program, "code")
    trapped.totals().check(reads=600)
    # The generated code, and that which keeps a flag across the call, are not patched.
    assert 4 * 80 < patched_calls(trapped) < 4 * 100


@pytest.mark.parametrize("scenario", ["base", "base_by_instruction", "filter", "clock", "limit"])
def test_a_program_that_takes_away_what_patches_need_goes_on_trapped(program, scenario):
    run(program, scenario)
    trapped = trap(program, scenario)
    trapped.file("/dev/zero").check(reads=400, writes=400)
    assert 300 < patched_calls(trapped) < 400


@pytest.mark.parametrize("option", ["--patch=off", "--stacks"])
def test_nothing_is_patched_when_that_is_switched_off_or_stacks_are_taken(built, option):
    trapped = trap(built / "glibc", "append", options=[option])
    trapped.file("execed").check(writes=500)
    assert "trapped, which inflates times" in trapped.text()


def test_a_trace_has_the_patched_calls_in_order(built):
    trapped = trap(built / "glibc", "append", options=["--level", "log"])
    assert patched_calls(trapped) > 450
    run(IOGAUGE, "export", trapped.path, "-o", "calls.csv")
    rows = [row for row in csv.DictReader(Path("calls.csv").read_text().splitlines()) if row["name"] == "write"]
    assert [int(row["offset"]) for row in rows] == list(range(500))


def test_go_is_patched_and_survives_preemption_collection_and_profiling():
    write_input(50_000)
    private = {"GOCACHE": Path.cwd() / "cache", "GOPATH": Path.cwd() / "go", "CGO_ENABLED": "0"}
    run("go", "build", "-ldflags=-s", "-o", "program", HERE / "busy.go", variables=private)
    trapped = trap("./program", "disturbed")
    trapped.file("input").check(reads=400_000, bytes_read=400_000, POSIX_MAX_BYTE_READ=49_999)
    assert patched_calls(trapped) > 360_000


@pytest.mark.parametrize("linking", ["+crt-static", "-crt-static"])
def test_rust_is_patched(linking):
    write_input(10_000)
    run("rustc", "-C", f"target-feature={linking}", "-o", "program", HERE / "busy.rs")
    trapped = trap("./program")
    trapped.file("input").check(reads=10_001, bytes_read=10_000)
    assert patched_calls(trapped) > 9900


def test_a_killed_program_keeps_its_buffered_calls(built):
    trapped = trap("sh", "-c", 'echo k | exec "$0"', built / "glibc", status=128 + signal.SIGKILL)
    trapped.file("log").check(writes=1000)
    assert patched_calls(trapped) > 1000


READS_AFTER_EACH_BURST = """
import iogauge, os, sys
with iogauge.count(f"POSIX_WRITES:pid={sys.argv[1]}:path=*/log") as counts:
    for burst in range(1, 21):
        os.write(int(sys.argv[2]), b"w\\n")
        os.read(int(sys.argv[3]), 5)
        assert list(counts.values()) == [1000 * burst], (burst, dict(counts))
"""


def test_papi_and_a_live_report_include_the_buffered_calls(built):
    with subprocess.Popen([*recording_in("recording", "--trap"), built / "glibc"], stdin=-1, stdout=-1) as job:
        pid = job.stdout.readline().decode().strip()
        ends = [job.stdin.fileno(), job.stdout.fileno()]
        run(sys.executable, "-c", READS_AFTER_EACH_BURST, pid, *map(str, ends), pass_fds=ends, variables=PYTHON_PACKAGE)
        job.stdin.write(b"w\n")
        job.stdin.flush()
        job.stdout.readline()
        Recorded("recording").file("log").check(writes=21_000)
        assert "may be missing" not in Recorded("recording").text()


def test_the_report_says_that_a_killed_tracer_may_have_lost_calls(built):
    with Running(*recording_in("recording", "--trap"), built / "glibc") as job:
        assert eventually(lambda: job.stdout.endswith("\n"))
        os.kill(int(status_of(int(job.stdout), "TracerPid")), signal.SIGKILL)
        job.finish()
    assert "the last 10 ms may be missing" in Recorded("recording").text()
