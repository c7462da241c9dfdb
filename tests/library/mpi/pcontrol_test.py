"""MPI_Pcontrol chooses what the MPI view and MPI's call sites show, and changes nothing else."""

import json
from pathlib import Path

import pytest
from harness import IOGAUGE, only_with, run
from mpi_jobs import check_counts, functions_in, measure_job, messages_in, workload
from recorded import parse_csv

NINE_SMALL_EXCHANGES = {"Sendrecv": (9, 36, 36), "Barrier": (0,), "File_write_at": (0,)}


def play(mpi, scenario, *options):
    return measure_job(mpi, workload("phases", mpi), scenario, options=options)


def view_of(job, view):
    return json.loads(job.text("--view", view, "--format", "json"))


@pytest.mark.parametrize("scenario", ["paused", "reset", "threads"])
def test_the_view_has_only_the_chosen_calls_and_says_so(mpi, scenario):
    job = play(mpi, scenario)
    check_counts(job, NINE_SMALL_EXCHANGES)
    assert messages_in(job) == [(0, 1, 9, 36), (1, 0, 9, 36)]
    assert sum(size["messages"] for size in view_of(job, "mpi")["message_sizes"]) == 18
    assert "note: ranks 0-1: MPI_Pcontrol" in job.text()
    assert "cannot judge" in run(IOGAUGE, "report", job.path, "--fail-if", "MPI_CALLS>1", status=1).stderr


@pytest.mark.needs("libdw")
@only_with("openmpi")
@pytest.mark.parametrize("scenario", ["paused", "reset"])
def test_sites_have_only_the_chosen_calls_while_the_trace_has_all(mpi, scenario):
    job = play(mpi, scenario, "--level", "log_detailed")
    check_counts(job, NINE_SMALL_EXCHANGES)
    sites = job.rows("--view", "sites")
    assert sum(site.number("calls") for site in sites if site["operation"] == "MPI_Sendrecv") == 18
    assert "MPI_Barrier" not in [site["operation"] for site in sites]
    run(IOGAUGE, "export", job.path, "-o", "trace.clog2")
    run(IOGAUGE, "report", "trace.clog2", "--fail-if", "MPI_SENDRECV_CALLS==32", status=3)


def test_bytes_belong_to_the_phase_in_which_their_request_began(mpi):
    job = play(mpi, "across")
    check_counts(job, {"Irecv": (1, 0, 40), "Start": (1, 400), "Wait": (2,), "Send": (0,)})
    assert messages_in(job) == [(0, 1, 1, 400), (1, 0, 1, 400)]


def test_io_goes_on_and_diff_compares_whole_runs(mpi):
    job, plain = play(mpi, "paused"), play(mpi, "unpaused")
    job.file("data").check(bytes_written=200, MPIIO_INDEP_WRITES=2, MPIIO_BYTES_WRITTEN=200)
    assert "MPI_Pcontrol left out 22 calls" in job.text("--view", "mpi")
    run(IOGAUGE, "report", job.path, "--fail-if", "MPIIO_BYTES_WRITTEN==200", status=3)
    assert "MPI_Pcontrol" not in plain.text("--view", "mpi")
    run(IOGAUGE, "report", plain.path, "--fail-if", "MPI_SENDRECV_CALLS>18")
    changes = parse_csv(run(IOGAUGE, "diff", plain.path, job.path, "--format", "csv").stdout)
    (change,) = [row for row in changes if (row["name"], row["measure"]) == ("MPI_Sendrecv", "calls")]
    change.check(a=18, b=32)


@only_with("openmpi")
def test_a_paused_wait_does_not_pass_for_computing(mpi):
    job = play(mpi, "waiting")
    assert "MPI_Barrier" not in functions_in(job)
    view = view_of(job, "mpi")
    # Rank 0 sleeps while rank 1 waits for it, so about half of the ranks' time is useful.
    assert view["efficiencies"][0]["load_balance"] < 0.8
    assert view["ranks"][0]["compute_seconds"] > view["ranks"][1]["compute_seconds"] + 0.2
    assert "load_imbalance" in [finding["kind"] for finding in view_of(job, "findings")["findings"]]


def test_papi_events_go_on(mpi):
    events = ["iogauge:::MPI_SEND_CALLS", "iogauge:::MPI_BCAST_CALLS"]
    job = measure_job(mpi, workload("papi_first", mpi), "paused", *events)
    assert [Path(rank).read_text().split() for rank in "01"] == [["3", "1"], ["0", "1"]]
    assert "MPI_Send" not in functions_in(job)
