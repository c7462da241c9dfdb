"""Workers that get their ranks from RANK and WORLD_SIZE, as under torchrun."""

import os
import shlex

import pytest
from harness import IOGAUGE, run
from mpi_jobs import workload
from recorded import Recorded, measure, recording_in

UNRANKED = 0
SRUN = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2"
MPIRUN = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2"
TORCHRUN = "RANK=6 WORLD_SIZE=8 LOCAL_RANK=2"


def write(name):
    return ["dd", "if=/dev/zero", f"of={name}", "bs=100", "count=1", "status=none"]


def writers(recorded):
    rows = recorded.rows("--view", "files", "--per-rank", "--include", "part*")
    return {os.path.basename(row["path"]): row.number("rank") for row in rows}


@pytest.mark.parametrize("options", [[], ["--trap"]], ids=["replaced", "trapped"])
def test_workers_have_their_ranks_whatever_the_order_of_their_starts(options):
    script = "".join(f"RANK={rank} WORLD_SIZE=3 {shlex.join(write(f'part{rank}'))}; " for rank in (2, 0, 1))
    assert writers(measure("sh", "-c", script + ":", options=options)) == {"part0": 0, "part1": 1, "part2": 2}


@pytest.mark.parametrize(
    "variables, rank",
    [
        ("RANK=5", UNRANKED),
        ("RANK=5 WORLD_SIZE=5", UNRANKED),
        ("RANK=-1 WORLD_SIZE=5", UNRANKED),
        ("RANK=captain WORLD_SIZE=5", UNRANKED),
        (f"{SRUN} {TORCHRUN} GROUP_WORLD_SIZE=2", 6),
        (f"{MPIRUN} {TORCHRUN} GROUP_WORLD_SIZE=2", 6),
        (f"{SRUN} {TORCHRUN}", 6),
        # A worker has started mpirun, or each task has started a job of its own.
        (f"{MPIRUN} {TORCHRUN} GROUP_WORLD_SIZE=1", 1),
        # The batch script has exported them for all tasks.
        (f"{SRUN} RANK=0 WORLD_SIZE=8", 1),
        (f"{SRUN} RANK=0 WORLD_SIZE=2 LOCAL_RANK=0", 1),
    ],
)
def test_which_variables_decide(variables, rank):
    assert writers(measure("env", *variables.split(), *write("part"))) == {"part": rank}


@pytest.mark.parametrize("output", [["-o", "out"], []], ids=["named", "default"])
def test_a_run_for_each_worker_gives_one_recording(output):
    def start(rank, **options):
        variables = {"RANK": str(rank), "WORLD_SIZE": "2", "MASTER_ADDR": "node1", "MASTER_PORT": "29500"}
        return run(IOGAUGE, "run", "-q", *output, *write(f"part{rank}"), variables=variables, **options)

    for rank in (1, 0):
        start(rank)
    folder = "out" if output else "iogauge-dd-node1_29500"
    # A second job meets at the same address, and must not join the first one's recording.
    start(0, status=1 if output else 0)
    assert writers(Recorded(folder)) == {"part0": 0, "part1": 1}
    Recorded(folder).totals().check(processes=2)


@pytest.mark.parametrize("variables", [{"RANK": "3"}, {"RANK": "0", "WORLD_SIZE": "1"}])
def test_run_is_no_rank_for_variables_that_were_left_in_the_shell(variables):
    assert "elapsed" in run(IOGAUGE, "run", "-o", "out", "true", variables=variables).stderr


def test_workers_that_left_no_data_are_named():
    run(*recording_in("out"), "true", variables={"RANK": "0", "WORLD_SIZE": "4"})
    assert "ranks 1-3 left no data" in Recorded("out").text()


def test_a_worker_that_is_alone_in_its_mpi_keeps_its_rank(mpi):
    alone = {"RANK": "2", "WORLD_SIZE": "3", "UCX_TLS": "self", "OMPI_MCA_ess_singleton_isolated": "1"}
    alone |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}
    job = measure(workload("phases", mpi), "nothing", variables=alone)
    assert {row["rank"] for row in job.rows("--view", "mpi", "--per-rank")} == {"2"}
