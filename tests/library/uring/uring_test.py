"""io_uring, through a shared liburing, through `syscall`, and trapped."""

import csv
import ctypes
import os
import sys
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, PYTHON_PACKAGE, run
from recorded import measure

BUILT = BUILD / "tests/library/uring"
CLIENTS = {"shared": [], "by_syscall": [], "inline": ["--trap"]}
MEBIBYTE = 1 << 20


@pytest.fixture(autouse=True)
def inputs():
    io_uring_setup = 425
    ring = ctypes.CDLL(None).syscall(io_uring_setup, 1, ctypes.create_string_buffer(120))
    if ring < 0:
        pytest.skip("the kernel refuses io_uring")
    os.close(ring)
    Path("input").write_bytes(bytes(100_000))
    Path("other").write_bytes(bytes(1000))


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


def play(client, scenario, *options):
    return measure(BUILT / client, scenario, options=[*CLIENTS[client], *options])


def play_exactly(client, scenario, *options):
    measured = play(client, scenario, *options)
    assert "io_uring" not in measured.text()
    return measured


def check_transfers(measured):
    files = measured.files()
    files["input"].check(bytes_read=100_000, reads=25, POSIX_MAX_BYTE_READ=99_999, writes=0, unseen="")
    files["output"].check(bytes_written=300, writes=1, POSIX_MAX_BYTE_WRITTEN=5299, POSIX_FSYNCS=1)
    measured.totals().check(writes=2, unseen_bytes_written=0)


@pytest.mark.parametrize("scenario", ["transfers", "large_entries"])
def test_whole_short_vectored_and_failed_requests(client, scenario):
    check_transfers(play_exactly(client, scenario))


def test_a_trace_has_each_requests_file_offset_and_size(client):
    measured = play_exactly(client, "transfers", "--level", "log")
    run(IOGAUGE, "export", measured.path, "-o", "calls.csv")
    rows = csv.DictReader(Path("calls.csv").read_text().splitlines())
    reads = [row for row in rows if row["name"] == "read" and row["path"].endswith("/input")]
    expected = [(offset, min(4096, 100_000 - offset)) for offset in range(0, 100_000, 4096)]
    assert sorted((int(row["offset"]), int(row["bytes"])) for row in reads) == expected


def test_kernel_polling_is_followed_through_liburing_and_otherwise_named(client):
    if client == "shared":
        check_transfers(play_exactly(client, "polled"))
    else:
        measured = play(client, "polled")
        measured.file("input").check(bytes_read="", unseen="io_uring")
        assert "the kernel polled a ring" in measured.text()


def test_a_request_at_the_current_position_moves_it(client):
    play_exactly(client, "position").file("input").check(reads=3, POSIX_CONSEC_READS=2, POSIX_MAX_BYTE_READ=119)


def test_registered_files_through_an_update_and_a_linked_open(client):
    files = play_exactly(client, "registered").files()
    files["input"].check(bytes_read=111)
    files["other"].check(bytes_read=222)
    files["output"].check(bytes_written=333, opens=1)


def test_linked_requests_may_share_their_user_data(client):
    files = play_exactly(client, "linked").files()
    files["other"].check(bytes_read=1000, reads=4)
    files["output"].check(bytes_written=900, writes=3)
    assert Path("output").stat().st_size == 900


def test_requests_on_names_count_and_bad_pointers_do_no_harm(client):
    measured = play_exactly(client, "metadata")
    measured.file("made").check(
        opens=1, bytes_written=7, POSIX_STATS=1, POSIX_MODE=0o640, final_path=Path.cwd() / "moved"
    )
    operations = {row["operation"]: row for row in measured.rows("--view", "operations")}
    operations["unlink"].check(calls=1, failures=0)
    operations["read"].check(failures=1)


def test_sockets_and_a_splice(client):
    files = play_exactly(client, "sockets").files()
    files["(sockets)"].check(bytes_read=40, bytes_written=40)
    files["input"].check(bytes_read=50, POSIX_MAX_BYTE_READ=549)
    files["(pipes)"].check(bytes_written=50)


def test_the_headers_in_the_results_of_a_multishot_recvmsg_are_not_data(client):
    play_exactly(client, "multishot").file("(sockets)").check(bytes_read=100, reads=10)


def test_results_that_a_killed_process_took_without_a_call_are_said_to_be_unknown():
    assert "are unknown, not zero" in measure(BUILT / "shared", "killed", status=-9).text()
    measure(BUILT / "inline", "killed", options=["--trap"], status=-9).file("(pipes)").check(bytes_read=10)


def test_one_thread_may_submit_while_another_reaps(client):
    play_exactly(client, "two_threads").file("input").check(reads=20_000, bytes_read=200_000)


def test_a_request_is_charged_neither_with_a_sleep_beside_it_nor_with_a_timer(client):
    measured = play_exactly(client, "overlap")
    totals = measured.totals()
    assert 0 < float(measured.file("input")["seconds"]) < float(totals["elapsed_seconds"]) - 0.55


def test_repeated_user_data_loses_only_what_it_must(client):
    play_exactly(client, "same_key_same_file").file("input").check(bytes_read=200, POSIX_MAX_BYTE_READ=199)

    measured = play(client, "same_key_two_files")
    files = measured.files()
    files["input"].check(bytes_read="")
    files["other"].check(bytes_read="")
    files["(other files)"].check(bytes_read=200)
    assert "totals of io_uring are exact" in measured.text()

    measured = play(client, "same_key_two_directions")
    measured.file("output").check(bytes_written="")
    assert "unknown, not zero: requests that were under way together had the same user_data" in measured.text()


@pytest.mark.parametrize(
    "scenario, cause",
    [("no_result", "asked for no result"), ("unknown_request", "does not know"), ("overrun", "were overwritten")],
)
def test_what_cannot_be_known_is_named(client, scenario, cause):
    measured = play(client, scenario)
    assert cause in measured.text()
    assert "unknown, not zero" in measured.text()
    assert "The run is healthy" not in measured.text()


def test_an_inline_client_is_named_without_trap():
    measured = measure(BUILT / "inline", "linked")
    measured.file("other").check(unseen="io_uring")
    assert "inline system calls without `--trap`" in measured.text()


FIO_OPTIONS = {
    "buffered": ["--nonvectored=1"],
    "direct": ["--direct=1"],
    "vectored": ["--nonvectored=0"],
    "registered": ["--registerfiles", "--fixedbufs"],
}


def fio(*options):
    Path("data").write_bytes(bytes(MEBIBYTE))
    common = "--minimal --filename=data --size=1m --bs=4k --iodepth=16 --ioengine=io_uring".split()
    return ["fio", *common, *options, "--name=out", "--rw=write", "--name=in", "--rw=randread"]


@pytest.mark.parametrize("kind", FIO_OPTIONS)
def test_fio_reports_its_known_bytes_when_trapped(kind):
    measured = measure(*fio(*FIO_OPTIONS[kind]), options=["--trap"])
    measured.file("data").check(bytes_written=MEBIBYTE, writes=256, bytes_read=MEBIBYTE, reads=256)
    assert ";in;0;0;1024;" in measured.stdout
    assert "used io_uring" not in measured.text()


def test_fio_is_named_without_trap():
    measure(*fio()).file("data").check(bytes_read="", unseen="io_uring")


WITH_PAPI = """
import ctypes, iogauge, os, sys
library, fd = ctypes.CDLL(sys.argv[1]), os.open("input", os.O_RDONLY)
events = "IO_URING_READ_BYTES", "IO_URING_REQUESTS", "READ_BYTES:path=*/input"
with iogauge.count(*events) as counts:
    library.set_up()
    library.read_some(fd, 1000)
    library.read_some(fd, 234)
    print(*counts.values())
try:
    with iogauge.count(*events):
        print("accepted")
except iogauge.Error as error:
    print(error)
"""


def with_papi(library, earlier=""):
    variables = PYTHON_PACKAGE | {"LD_PRELOAD": f"{earlier} {BUILD}/component/libpapi.so"}
    return run(sys.executable, "-c", WITH_PAPI, BUILT / library, variables=variables).stdout.splitlines()


def test_papi_read_includes_results_that_were_taken_without_a_call():
    assert with_papi("libone_read.so") == ["1234 2 1234", "accepted"]


def test_papi_counts_a_liburing_that_is_loaded_before_it():
    assert with_papi("libone_read.so", earlier=f"liburing.so.2 {BUILT}/libone_read.so") == ["1234 2 1234", "accepted"]


def test_papi_gives_no_zero_for_a_ring_that_it_cannot_see():
    counts, refusal = with_papi("libone_inline_read.so")
    assert counts.startswith("None None")
    assert "inline system calls" in refusal
