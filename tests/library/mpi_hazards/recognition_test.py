"""MPI is recognised by what it is, and however it is called."""

import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, MPIEXEC, SOURCE, from_conda_forge, mpirun, only_with, run
from mpi_jobs import check_counts, functions_in, measure_job
from recorded import Recorded, measure, recording_in

BUILT = BUILD / "tests/library/mpi_hazards"
EXCHANGE = {"Send": [(2, 100, 0), ()], "Irecv": [(), (1, 0, 100)], "Allreduce": (1, 12, 12)}
BY_HANDLE = """
import ctypes
mpi = ctypes.CDLL("libmpich.so.12")
world, byte, rank, data = 0x44000000, 0x4c00010d, ctypes.c_int(), ctypes.create_string_buffer(50)
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
mpi.MPI_Bcast(data, 50, byte, 0, world)
mpi.MPI_Finalize()
"""


@pytest.mark.full
def test_an_mpi_under_another_ones_name_gets_its_bytes(mpi):
    """Open MPI 1.10 had MPICH's name, and MVAPICH 4.1 has one that Open MPI once had."""
    name, path = re.search(
        r"(libmpi(?:ch)?\.so\.\d+) => (\S+)", run("ldd", BUILT / f"recognition_{mpi}").stdout
    ).groups()
    other = {"mpich": "libmpi.so.0", "openmpi": "libmpi.so.12"}[mpi]
    shutil.copy(path, other)
    shutil.copy(BUILT / f"recognition_{mpi}", "program")
    run("patchelf", "--set-soname", other, other)
    run("patchelf", "--replace-needed", name, other, "program")
    Path(name).symlink_to(other)  # Open MPI's plugins ask for the old name.

    check_counts(measure_job(mpi, "env", f"LD_LIBRARY_PATH={Path.cwd()}", "./program", "exchange"), EXCHANGE)


@pytest.mark.full
@pytest.mark.alone
@pytest.mark.parametrize("flags", [["-lmpi"], ["-DMPI_ABI", "-lmpi_abi"]], ids=["own", "standard"])
def test_both_binary_interfaces_of_an_mpi_5_get_their_bytes(flags):
    prefix = from_conda_forge("mpich5", "mpich=5.0")
    source = SOURCE / "tests/library/mpi_hazards/workloads/recognition.c"
    places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    run("cc", "-w", source, "-o", "program", *places, *flags)

    check_counts(measure(prefix / "bin/mpiexec", *MPIEXEC[1:], "-n", "2", "./program", "exchange"), EXCHANGE)


@only_with("mpich")
def test_calls_through_the_librarys_own_handle_are_measured(mpi):
    check_counts(measure_job(mpi, "/usr/bin/python3", "-c", BY_HANDLE), {"Bcast": [(1, 50, 0), (1, 0, 50)]})


@only_with("mpich")
def test_calls_that_cannot_reach_the_wrappers_are_named(mpi):
    job = measure_job(mpi, "/usr/bin/python3", "-c", BY_HANDLE.replace("mpi.MPI_", "mpi.PMPI_"))
    assert "called MPI past the wrappers" in job.text()
    assert "cannot be called healthy" in job.text() or "there may be more" in job.text()


@only_with("openmpi")
def test_spawned_processes_are_measured_or_named(mpi):
    program = [BUILT / f"recognition_{mpi}", "spawn"]
    launch = mpirun(1, btl="self,tcp")  # Shared memory does not reach a spawned process.
    run(*launch, *recording_in("inside"), *program)
    outside = measure(*launch, *program)

    assert "MPI_Comm_spawn started were not measured" in Recorded("inside").text()
    run(IOGAUGE, "report", "inside", "--fail-if", "bytes_written>1T", status=1)
    assert "were not measured" not in outside.text()
    functions_in(outside)["MPI_Init"].check(calls=2)


def test_a_collective_read_past_the_end_counts_the_bytes_that_exist(mpi):
    Path("short").write_bytes(bytes(100))
    expected = {
        "File_read_at_all": (1, 0, 90),
        "File_read_at_all_begin": (1, 0, 40),
        "File_read_all": [(1, 0, 52), (1, 0, 48)],
    }
    # Open MPI's own MPI-IO never returns from such a read.
    job = measure_job(mpi, BUILT / f"recognition_{mpi}", "past-the-end", variables={"OMPI_MCA_io": "^ompio"})
    check_counts(job, expected)


def test_what_callbacks_and_signal_handlers_do_inside_an_mpi_call_is_the_programs(mpi):
    job = measure_job(mpi, BUILT / f"recognition_{mpi}", "call-back")

    sizes = {"by-attribute": 200, "by-operation": 20, "by-signal": 3}
    assert {name: job.file(name).number("bytes_written") for name in sizes} == sizes
    job.totals().check(bytes_written=sum(sizes.values()))
    check_counts(job, {"Barrier": (1, 0, 0), "Bcast": [(1, 0, 1), (1, 1, 0)], "Reduce": [(1, 4, 4), (1, 4, 0)]})
    assert float(functions_in(job)["MPI_Finalize"]["seconds_max"]) < 0.5
