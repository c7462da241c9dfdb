"""Programs that probe for MPI, load several, or make unusual requests."""

import pytest
from harness import BUILD, launcher, only_with, run
from mpi_jobs import check_counts, functions_in, measure_job, messages_in
from recorded import measure

BUILT = BUILD / "tests/library/mpi_hazards"
BYTES_LOST = "bytes may be too low"


def plugin(mpi):
    return BUILT / f"libplugin_{mpi}.so"


def measure_requests(mpi, scenario):
    return measure_job(mpi, BUILT / f"requests_{mpi}", scenario)


def test_without_mpi_weak_references_to_it_are_null():
    for variables, expected in [({}, "0 0 0 0\n"), ({"IOGAUGE_REBIND": "0"}, "1 1 0 1\n")]:
        assert measure(BUILT / "weak", variables=variables).stdout == expected
        assert run(BUILT / "weak_with_papi", variables=variables).stdout == expected


def test_with_mpi_weak_references_find_just_what_it_has(mpi):
    unmeasured = run(BUILT / f"weak_{mpi}").stdout
    assert unmeasured.startswith("1 1 1 ")
    assert measure(BUILT / f"weak_{mpi}").stdout == unmeasured


@pytest.mark.parametrize("first", ["stub", "real"])
def test_a_serial_stub_and_a_real_mpi_each_keep_their_callers(mpi, first):
    stub, real = [plugin("stub"), "work"], [plugin(mpi), "work"]
    if first == "stub":
        steps, expected = (stub + real) * 2, "7/42 0/1 7/42 1/1 0"
    else:
        steps, expected = [plugin(mpi), "load", plugin("stub"), "load"] + (real + stub) * 2, "0/1 7/42 1/1 7/42 0"

    job = measure_job(mpi, BUILT / "host", *steps, plugin(mpi), "finish", ranks=1)

    assert job.stdout == expected
    functions_in(job)["MPI_Barrier"].check(calls=2)
    assert "back end" not in job.text("--view", "mpi")
    assert BYTES_LOST not in job.text("--view", "mpi")


@pytest.mark.needs("mpich", "openmpi")
def test_two_mpis_each_keep_their_callers(mpi):
    called, other = plugin(mpi), plugin("openmpi" if mpi == "mpich" else "mpich")
    job = measure_job(mpi, BUILT / "host", other, "load", called, "work", other, "describe", called, "finish", ranks=1)
    assert job.stdout == "0/1 own 0"
    functions_in(job)["MPI_Barrier"].check(calls=1, bytes_sent=0)


@pytest.mark.parametrize("scenario", ["poll", "poll_threaded"])
def test_polling_many_requests_finds_every_receive(mpi, scenario):
    check_counts(measure_requests(mpi, scenario), {"Isend": (800, 8000, 0), "Irecv": (800, 0, 8000)})


def test_persistent_requests_with_mpi_proc_null_lose_nothing(mpi):
    job = measure_requests(mpi, "nobody")
    check_counts(job, {"Start": (4, 0, 0)})
    assert BYTES_LOST not in job.text("--view", "mpi")


def test_under_papi_alone_earlier_persistent_requests_are_counted_or_else_read_as_not_measured(mpi):
    seen = run(*launcher(mpi, 1), BUILT / f"papi_first_{mpi}")
    assert seen.stdout == "1000 1000\n"
    assert "iogauge" not in seen.stderr
    assert run(*launcher(mpi, 1), BUILT / f"mpi_first_{mpi}").stdout == "-1 -1\n"


@only_with("mpich")
def test_the_requests_of_mpi_4_are_counted(mpi):
    job = measure_requests(mpi, "newer")
    expected = {
        "Isendrecv": (1, 1000, 1000),
        "Allreduce_init": (1,),
        "Start": [(4, 8030, 8060), (4, 8030, 8000)],
        "Startall": [(1, 400, 0), (1, 0, 400)],
    }
    check_counts(job, expected)
    assert messages_in(job) == [(0, 1, 2, 1400), (1, 0, 1, 1000)]
    assert BYTES_LOST not in job.text("--view", "mpi")


@only_with("openmpi")
def test_the_report_admits_to_a_persistent_request_that_it_does_not_know(mpi):
    assert BYTES_LOST in measure_requests(mpi, "newer").text("--view", "mpi")
