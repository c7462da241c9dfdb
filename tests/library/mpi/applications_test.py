"""Debian's builds of real programs give the same results whether or not they are measured."""

import os
import re
from pathlib import Path

import pytest
from harness import launcher, mpirun, only_with, run
from mpi_jobs import functions_in, measure_job, messages_in, workload

pytestmark = pytest.mark.full


def lines_matching(pattern, text):
    return [line for line in text.splitlines() if re.search(pattern, line)]


@only_with("openmpi")
def test_lammps_computes_the_same_and_its_messages_equal_open_mpis_own_count(mpi):
    melt = ["lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"]
    thermodynamics = r"^ +\d+ +[-\d. ]+$"
    monitoring = "--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3".split()

    bare = run(
        *mpirun(2, pml="ob1,monitoring"),
        *monitoring,
        "--mca",
        "pml_monitoring_filename",
        os.path.abspath("traffic"),
        *melt,
    )
    job = measure_job(mpi, *melt)

    assert len(lines_matching(thermodynamics, bare.stdout)) == 6
    assert lines_matching(thermodynamics, job.stdout) == lines_matching(thermodynamics, bare.stdout)
    traffic = Path("traffic.0.prof").read_text() + Path("traffic.1.prof").read_text()
    pairs = [line.split() for line in lines_matching("^E\t", traffic)]
    assert len(pairs) == 2
    assert messages_in(job) == [
        (int(sender), int(receiver), int(count), int(size)) for _, sender, receiver, size, _, count, *_ in pairs
    ]


@only_with("openmpi")
def test_hpcc_passes_its_own_checks(mpi):
    def take_results():
        text = Path("hpccoutf.txt").read_text()
        os.remove("hpccoutf.txt")
        return lines_matching(
            "^(Success|HPL_[RAXBx]norm[I1]|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess_Errors)=", text
        )

    two_by_two = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    Path("hpccinf.txt").write_text(re.sub("2( +Ps)", r"1\1", two_by_two))
    run(*launcher(mpi), "hpcc")
    bare = take_results()
    assert "Success=1" in bare
    assert functions_in(measure_job(mpi, "hpcc"))["MPI_Alltoall"].number("bytes_sent") > 0
    assert take_results() == bare


def test_netpipes_messages_arrive_intact_and_all_that_is_sent_is_received(mpi):
    integrity = ["NPmpich2" if mpi == "mpich" else "NPopenmpi", "-i", "-n", "5", "-u", "65536"]

    bare = run(*launcher(mpi), *integrity)
    job = measure_job(mpi, *integrity)

    passed = lines_matching("Integrity check passed", bare.stderr)
    assert len(passed) > 20
    assert lines_matching("Integrity check passed", job.stderr) == passed
    functions = functions_in(job)
    assert functions["MPI_Send"].number("bytes_sent") == functions["MPI_Recv"].number("bytes_received")


@only_with("openmpi")
def test_parallel_hdf5_writes_the_same_file(mpi):
    os.mkdir("bare")
    run(*launcher(mpi), workload("hdf5", mpi), cwd="bare")
    job = measure_job(mpi, workload("hdf5", mpi))

    assert Path("table.h5").read_bytes() == Path("bare/table.h5").read_bytes()
    functions_in(job)["MPI_File_read_at_all"].check(bytes_received=8000)
    assert job.file("table.h5").number("bytes_written") >= 8000
