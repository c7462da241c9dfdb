"""Whole jobs: how they are started, how they end, and what else is in their processes."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, LIBRARY, launcher, run
from mpi_jobs import check_counts, functions_in, measure_job, mpi_report, process_of, workload
from recorded import Recorded, measure, recording_in
from running import Running, eventually

BUILT = BUILD / "tests/library/mpi"
ONE_EXCHANGE = {"Init_thread": (1,), "Sendrecv": (1, 20, 20)}
UNKNOWN_MPI_CALLS = {"MPI_Init": 1, "MPI_Send": 2, "MPI_File_open": 1, "MPI_Finalize": 1}
# These do local bookkeeping, are conversions that the bindings call, or are the last line's, which are new in MPI 4.
LEFT_ALONE = re.compile(
    "PMPI_((Type|Group|Info|Op|Status|T|Errhandler|Error|Add_error|Attr|Keyval|Aint)_.*|(Unp|P)ack.*|.*_(c2f|f2c)|"
    "Get_(address|count|elements|version|library_version|processor_name).*|Win_.*(attr|keyval|name)|"
    "Win_(get|set|call)_errhandler|Address|(Alloc|Free)_mem|Dims_create|Is_thread_main|Query_thread|"
    "Initialized|Finalized|Reduce_local.*|Register_datarep.*|Test_cancelled|Wtick|Wtime|"
    "Session_.*|.*_from_groups?|Comm_idup_with_info)"
)


@pytest.fixture(params=["tool_first", "tool_last"])
def with_tool(request):
    """Gives the words that preload another tool's wrappers beside ours."""
    tool = BUILT / "libtool.so"
    return ["env", f"LD_PRELOAD={tool}:{LIBRARY}" if request.param == "tool_first" else f"LD_PRELOAD={LIBRARY}:{tool}"]


def start_job(mpi, scenario):
    return Running(*recording_in("recording"), *launcher(mpi), workload("job", mpi), scenario)


def await_report(text):
    assert eventually(lambda: text in mpi_report("recording")), mpi_report("recording")


def darshan_counters(recorded, module, name):
    rows = (line.split("\t") for line in recorded.text("--view", "files", "--format", "darshan-text").splitlines())
    return {row[3]: float(row[4]) for row in rows if row[0] == module and row[5] == os.path.abspath(name)}


def calls_in(recorded):
    return {function: row.number("calls") for function, row in functions_in(recorded).items()}


def test_the_launcher_may_start_the_command(mpi):
    run(*launcher(mpi), IOGAUGE, "run", "-o", "recording", "--", workload("job", mpi), "exchange")
    check_counts(Recorded("recording"), ONE_EXCHANGE)
    assert "MPI_Finalize;" not in mpi_report("recording")
    assert "back end" not in mpi_report("recording")


def test_mpi_io_gets_darshans_counters_and_the_librarys_own_io_is_left_out(mpi):
    job = measure_job(mpi, workload("job", mpi), "files")

    calls = {
        "File_open": [(3,), (2,)],
        "Barrier": (1,),
        "Allreduce": (0,),
        "File_write": [(1, 12, 0), ()],
        "File_write_at": (1, 100, 0),
        "File_write_at_all": (1, 200, 0),
        "File_write_at_all_begin": (1, 200, 0),
        "File_iwrite_at": (1, 500, 0),
        # The end of the file cuts this read short.
        "File_read_at": (2, 0, 40),
        "File_read_at_all": (1, 0, 40),
        "File_read_at_all_begin": (1, 0, 80),
        "File_iread_at": (1, 0, 120),
    }
    check_counts(job, calls)

    expected = {
        "INDEP_OPENS": 0,
        "COLL_OPENS": 2,
        **{f"{kind}_{way}": 2 for kind in ("INDEP", "COLL", "SPLIT", "NB") for way in ("READS", "WRITES")},
        "SYNCS": 4,
        "HINTS": 2,
        "VIEWS": 2,
        "MODE": 1 | 8,
        "BYTES_READ": 2 * (200 + 40 + 80 + 120),
        "BYTES_WRITTEN": 2000,
        "RW_SWITCHES": 2,
        "SIZE_READ_AGG_0_100": 4,
        "SIZE_READ_AGG_100_1K": 4,
        "SIZE_WRITE_AGG_0_100": 2,
        "SIZE_WRITE_AGG_100_1K": 6,
        "ACCESS1_ACCESS": 200,
        "ACCESS1_COUNT": 6,
    }
    shared = darshan_counters(job, "MPI-IO", "shared")
    assert {name: shared[f"MPIIO_{name}"] for name in expected} == expected
    assert shared["MPIIO_F_META_TIME"] > 0
    assert shared["MPIIO_F_OPEN_START_TIMESTAMP"] <= shared["MPIIO_F_WRITE_START_TIMESTAMP"]
    assert shared["MPIIO_F_WRITE_END_TIMESTAMP"] <= shared["MPIIO_F_READ_START_TIMESTAMP"]
    assert shared["MPIIO_F_READ_END_TIMESTAMP"] <= shared["MPIIO_F_CLOSE_END_TIMESTAMP"]
    assert darshan_counters(job, "POSIX", "shared")["POSIX_BYTES_WRITTEN"] == 2000

    own = darshan_counters(job, "MPI-IO", "private")
    assert (own["MPIIO_INDEP_OPENS"], own["MPIIO_BYTES_WRITTEN"]) == (1, 12)
    assert darshan_counters(job, "MPI-IO", "missing") == {}

    job.totals().check(bytes_written=2012)
    for file in job.rows("--view", "files"):
        assert "socket" not in file["path"]
        assert "/dev/shm" not in file["path"]
        # A library's destructor may flush stdout.
        if file["path"] == "(pipes)":
            file.check(bytes_read=0)


def test_an_aborted_job_keeps_its_counts_and_each_ranks_call_is_named(mpi):
    with start_job(mpi, "abort") as job:
        await_report("rank 0: now in MPI_Recv")
        Path("go").touch()
        assert job.finish().returncode != 0
    check_counts(Recorded("recording"), ONE_EXCHANGE)
    assert "rank 0: ended in MPI_Recv" in mpi_report("recording")
    assert "rank 1: ended in MPI_Abort" in mpi_report("recording")


def test_a_hung_job_that_is_killed_keeps_its_counts_and_each_ranks_call_is_named(mpi):
    with start_job(mpi, "hang") as job:
        first = process_of(job, 0)
        await_report("rank 0: now in MPI_Recv")
        await_report("rank 1: now in MPI_Barrier")
        # The launcher then ends the other rank.
        os.kill(first, signal.SIGKILL)
        assert job.finish().returncode != 0
    check_counts(Recorded("recording"), ONE_EXCHANGE)
    await_report("rank 0: ended in MPI_Recv")
    await_report("rank 1: ended in MPI_Barrier")


def test_a_rank_that_exits_without_finalizing_keeps_its_counts(mpi):
    job = measure_job(mpi, workload("job", mpi), "exit", ranks=1, status=None)
    check_counts(job, {"Init_thread": (1,), "Bcast": (1, 20, 0)}, ranks=1)
    assert "rank 0: did not reach MPI_Finalize" in mpi_report(job.path)


@pytest.mark.parametrize("moment", ["start", "initialised", "opened"])
@pytest.mark.parametrize("order", ["papi_first", "mpi_first"])
def test_mpi_events_share_a_set_with_io_events_in_either_link_order_whenever_they_are_added(mpi, order, moment):
    exact = {
        "MPI_SEND_CALLS": (3, 0),
        "MPI_SEND_BYTES_SENT": (120, 0),
        "MPI_RECV_BYTES_RECEIVED": (0, 120),
        "MPI_PT2PT_CALLS": (3, 3),
        "MPI_COLL_CALLS": (1, 1),
        "MPI_COLL_BYTES_SENT": (20, 0),
        "MPI_COLL_BYTES_RECEIVED": (0, 20),
        "MPI_IO_CALLS": (2, 2) if moment == "opened" else (3, 3),
        "MPI_IO_BYTES_SENT": (100, 100),
        "WRITE_BYTES": (107, 107),
    }
    # At the other moments, no event asks for files to be told apart.
    if moment == "opened":
        exact["MPIIO_BYTES_WRITTEN"] = (100, 100)
    times = [f"MPI_{kind}NSEC" for kind in ("SEND_", "PT2PT_", "COLL_", "IO_", "")]

    run(*launcher(mpi), workload(order, mpi), moment, *(f"iogauge:::{event}" for event in [*exact, *times]))

    for rank in (0, 1):
        *counts, send, pt2pt, coll, io, all_calls = map(int, Path(str(rank)).read_text().split())
        assert dict(zip(exact, counts, strict=True)) == {event: by_rank[rank] for event, by_rank in exact.items()}
        assert send == (pt2pt if rank == 0 else 0)
        assert min(pt2pt, coll, io) > 0
        assert all_calls >= pt2pt + coll + io


def test_with_rebinding_off_a_program_that_links_mpi_first_runs_uncounted(mpi):
    run(*launcher(mpi), "env", "IOGAUGE_REBIND=0", workload("mpi_first", mpi), "start", "iogauge:::MPI_SEND_CALLS")
    assert Path("0").read_text() == "0\n"


def test_another_tools_wrappers_run_too_before_or_after_ours(mpi, with_tool):
    job = measure_job(mpi, *with_tool, workload("c", mpi))
    functions = functions_in(job)
    for function in ("MPI_Init", "MPI_Finalize"):
        assert f"tool saw {function}" in job.stdout
        functions[function].check(calls=2)
    functions["MPI_Send"].check(bytes_sent=40)


@pytest.mark.parametrize("installed", [True, False])
def test_the_back_end_is_found_in_a_moved_prefix_and_is_missed_if_it_is_not_there(mpi, installed):
    os.makedirs("lib/iogauge")
    moved = shutil.copy(LIBRARY, os.path.abspath("lib"))
    if installed:
        shutil.copy(BUILD / f"src/library/intercept/mpi/{mpi}.so", "lib/iogauge")

    job = measure_job(mpi, "env", f"LD_PRELOAD={moved}", workload("c", mpi))

    functions_in(job)["MPI_Send"].check(calls=1, bytes_sent=40 if installed else "")


def test_every_function_that_communicates_or_has_a_communicator_or_a_file_is_replaced(mpi):
    def exports(library):
        return set(run("nm", "-D", "--defined-only", "--just-symbols", library).stdout.split())

    library = re.search(r"/\S*/libmpi(ch)?\.so\S*", run("ldd", workload("c", mpi)).stdout)[0]
    wanted = {name for name in exports(library) if name.startswith("PMPI_") and not LEFT_ALONE.fullmatch(name)}
    assert len(wanted) > 240
    assert (wanted | {name.removeprefix("P") for name in wanted}) - exports(LIBRARY) == set()


def test_an_unknown_mpi_runs_unharmed_with_calls_and_times_but_no_bytes():
    program = run(IOGAUGE, "run", "-o", "recording", "--", BUILT / "uses_unknown_mpi")
    recorded = Recorded("recording")

    assert program.stdout == "0 4321 321\n"
    assert calls_in(recorded) == UNKNOWN_MPI_CALLS
    functions_in(recorded)["MPI_Send"].check(bytes_sent="")
    assert float(functions_in(recorded)["MPI_Init"]["seconds"]) > 0
    assert "no back end" in mpi_report("recording")
    recorded.file("data").check(bytes_written=5)
    assert os.path.getsize("housekeeping") == 10
    assert "housekeeping" not in recorded.files()


def test_a_call_that_passes_both_names_in_two_libraries_counts_once(with_tool):
    program = measure(*with_tool, BUILT / "uses_unknown_mpi")
    assert program.stdout == "tool saw MPI_Init\ntool saw PMPI_Init\n0 4321 321\ntool saw MPI_Finalize\n"
    assert calls_in(program) == UNKNOWN_MPI_CALLS


def test_a_program_that_probes_for_mpi_goes_on_without_one():
    program = measure(BUILT / "probes")
    assert program.stdout == "running 0, size 1\n"
    assert "MPI" not in program.text()


def test_with_another_tool_and_no_mpi_a_call_ends_in_an_error_and_not_in_a_loop(with_tool):
    assert measure(*with_tool, BUILT / "probes").stdout == "tool saw MPI_Init\nrunning 0, size 1\n"
