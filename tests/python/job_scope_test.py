"""States and PAPI events that count all of a recording's processes on the node."""

import json
import signal
import sys
from pathlib import Path

import pytest
from harness import IOGAUGE, LIBRARY, PYTHON_PACKAGE, launcher, only_with, run
from python_scripts import bare, measured, script, states
from recorded import Recorded, measure, parse_csv, recording_in


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_an_epoch_holds_what_its_pool_read(method):
    job = measured(f"""
        import multiprocessing

        if __name__ == "__main__":
            epochs = []
            with multiprocessing.get_context("{method}").Pool(3) as pool:
                pool.map(read, [999] * 6)
                for size in (100_000, 1_000_000):
                    events = "READ_BYTES:path=input", "POSIX_READS:path=input"
                    with iogauge.state("own"), iogauge.state("epoch", scope="job"):
                        with iogauge.count(*events, scope="job") as counts:
                            pool.map(read, [size] * 100)
                    epochs.append(list(counts.values()))
                    pool.map(read, [1_000_000] * 50)
            give(*epochs)
    """)
    assert json.loads(job.stdout) == [[10_000_000, 100], [100_000_000, 100]]
    # A state also holds what went through the pool's pipes, and the modules that a late worker was still loading.
    rows = states(job)
    assert 110_000_000 <= rows["epoch"].number("bytes_read") < 120_000_000
    assert rows["own"].number("bytes_read") < 1_000_000


def test_workers_count_exactly_whether_they_end_are_killed_or_call_exec():
    job = measured("""
        def die():
            read(300)
            os.kill(os.getpid(), 9)

        def become_dd():
            read(4000)
            os.execvp("dd", ["dd", "if=input", "of=copy", "bs=50000", "count=1", "status=none"])

        events = "READ_BYTES:scope=job", "READ_BYTES:scope=process", "READ_BLOCK_SIZE:scope=job"
        in_child(read, 77)
        with iogauge.count(*events) as counts, iogauge.state("phase", scope="job"):
            read(10)
            in_child(read, 20)
            os.waitpid(fork(die), 0)
        with iogauge.count("READ_BYTES:path=input", "WRITE_BYTES", scope="job") as copied:
            in_child(become_dd)
        give(*counts.values(), *copied.values())
    """)
    assert json.loads(job.stdout) == [330, 10, 110, 54_000, 50_000]
    states(job)["phase"].check(bytes_read=330, bytes_written=0, io_calls=9, scope="job")
    assert "lower bounds" not in job.text()


def test_a_running_count_goes_on_in_a_forked_child():
    job = measured("""
        def check():
            read(20)
            give(counts["READ_BYTES"])

        with iogauge.count("READ_BYTES", scope="job") as counts:
            read(100)
            in_child(check)
    """)
    assert json.loads(job.stdout) == [120]


@pytest.mark.parametrize("options", [(), ("--stage", "always"), ("--stage", "always", "--no-pack")])
def test_totals_stay_exact_when_ended_workers_are_packed_and_per_file_events_become_unknown(options):
    job = measured(
        """
        def is_packed():
            return any(name.startswith(".removed@") for name in os.listdir(os.environ["IOGAUGE_OUTPUT"]))

        workers = 0
        with iogauge.count("READ_BYTES", "READ_BYTES:path=input", scope="job") as counts:
            with iogauge.state("many", scope="job"):
                while workers < 1100 or not is_packed():
                    in_child(read, 10)
                    workers += 1
                    # Some of these readings meet the packing.
                    if workers > 1020:
                        assert counts["READ_BYTES"] == 10 * workers
        give(workers, *counts.values())
        """,
        *options,
    )
    workers, total, of_file = json.loads(job.stdout)
    assert (total, of_file) == (10 * workers, None)
    states(job)["many"].check(bytes_read=10 * workers)
    assert not list(job.path.glob(".removed@*"))


def test_what_overlapping_entries_have_both_seen_counts_once():
    job = measured("""
        def inner():
            with iogauge.state("epoch", scope="job"):
                read(200)

        with iogauge.state("epoch", scope="job"):
            read(1000)
            in_child(inner)
            inner()
        read(5)
        in_child(inner)
    """)
    states(job)["epoch"].check(calls=4, bytes_read=1600)

    # Another run's readings start from 0 again, and so must not be taken for overlapping ones.
    again = measure(sys.executable, "script.py", variables=PYTHON_PACKAGE)
    states(job, again.path)["epoch"].check(calls=8, bytes_read=3200, scope="job")


def test_a_job_state_and_a_threads_state_of_one_name_have_a_row_each():
    job = measured("""
        with iogauge.state("epoch", scope="job"), iogauge.state("epoch"):
            read(1)
            in_child(read, 20)
    """)
    assert {row["scope"]: row["bytes_read"] for row in job.rows("--view", "regions")} == {"job": "21", "thread": "1"}
    assert "epoch (job)" in job.text("--view", "regions")


def test_a_job_state_whose_process_is_killed_is_a_lower_bound():
    text = """
        with iogauge.state("epoch", scope="job"):
            read(100)
            in_child(read, 20)
            os.kill(os.getpid(), 9)
    """
    job = measured(text, status=-signal.SIGKILL)
    shown = job.text("--view", "regions")
    assert ">=100 B" in shown
    assert "are lower bounds" in shown


def test_plain_preloading_shares_a_recording_too():
    text = """
        with iogauge.count("READ_BYTES", scope="job") as counts:
            in_child(read, 42)
        give(counts)
    """
    assert bare(text, LD_PRELOAD=str(LIBRARY), IOGAUGE_OUTPUT=str(Path("out").absolute())) == [{"READ_BYTES": 42}]


def test_a_count_is_unknown_once_its_recording_has_been_removed():
    job = measured("""
        import shutil
        with iogauge.count("READ_BYTES", scope="job") as counts:
            in_child(read, 42)
            shutil.rmtree(os.environ["IOGAUGE_OUTPUT"])
        give(counts)
    """)
    assert json.loads(job.stdout) == [{"READ_BYTES": None}]


def test_without_a_shared_recording_papi_refuses_the_scope_and_says_why():
    (reason,) = bare("give(refusal('READ_BYTES:scope=job'))")
    assert "needs a recording that the job's processes share; start the program with iogauge run" in reason


def test_events_that_cannot_be_added_up_over_a_job_are_refused():
    reasons = {
        "OPEN_FDS": "applies to sums and means",
        "POSIX_MAX_BYTE_READ": "applies to sums and means",
        "READ_WOULD_BLOCK": "only a process itself",
        "OPEN_ERR:path=*": "only a process itself",
        "READ_BYTES:pid=1": "exclude each other",
        "READ_USEC": "--level time",
    }
    job = measured(f"give(*(refusal(event + ':scope=job') for event in {list(reasons)}))", "--level", "count")
    for expected, reason in zip(reasons.values(), json.loads(job.stdout), strict=True):
        assert expected in reason


RANKS = """
    import time
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])

    def meet(step):
        os.mkdir(f"{step}-{rank}")
        while not os.path.exists(f"{step}-{1 - rank}"):
            time.sleep(0.01)

    reason = refusal("READ_BYTES:scope=job")
    meet("ready")
    with iogauge.state("step", scope="job"):
        meet("entered")
        read(1000 + rank)
        meet("read")
    meet("left")
    if rank == 0:
        give(reason)
"""


def run_ranks(mpi, stage):
    measuring = recording_in("out", "--stage", stage)
    (reason,) = json.loads(run(*launcher(mpi), *measuring, *script(RANKS), variables=PYTHON_PACKAGE).stdout)
    return reason, Recorded("out")


@only_with("openmpi")
def test_each_rank_sees_its_node_and_the_job_counts_it_once(mpi):
    reason, job = run_ranks(mpi, "never")
    assert reason is None
    assert [row["bytes_read"] for row in job.rows("--view", "regions", "--per-rank")] == ["2001", "2001"]
    states(job)["step"].check(calls=2, bytes_read=2001)


@only_with("openmpi")
def test_ranks_that_are_staged_apart_say_that_they_cannot_see_each_other(mpi):
    reason, job = run_ranks(mpi, "always")
    assert "cannot see the node's other ranks" in reason
    states(job)["step"].check(calls=2, bytes_read=2001)
    assert "are lower bounds" in job.text("--view", "regions")


@only_with("openmpi")
def test_a_rank_counts_the_messages_of_the_others_and_the_trace_has_their_bytes(mpi):
    program = script("""
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        if world.rank == 0:
            with iogauge.count("MPI_SEND_CALLS", scope="job") as counts, iogauge.state("step", scope="job"):
                world.Barrier()
                world.Barrier()
            give(counts)
        else:
            world.Barrier()
            if world.rank == 1:
                world.Send(bytes(1000), 2)
            else:
                world.Recv(bytearray(1000), 1)
            world.Barrier()
    """)
    done = run(*launcher(mpi, 3), *recording_in("out", "--level", "log"), *program, variables=PYTHON_PACKAGE)
    assert json.loads(done.stdout) == [{"MPI_SEND_CALLS": 1}]
    states(Recorded("out"))["step"].check(bytes_sent=1000, bytes_received=1000)
    calls = {row["name"]: row for row in parse_csv(run(IOGAUGE, "export", "out", "--to", "csv", "-o", "-").stdout)}
    calls["MPI_Send"].check(rank=1, family="mpi", bytes_sent=1000, bytes_received="")
    calls["MPI_Recv"].check(rank=2, bytes_received=1000)


@only_with("openmpi")
def test_a_rank_that_has_ended_and_been_packed_by_its_own_launcher_still_counts(mpi):
    program = script("""
        import time

        def await_until(is_done):
            while not is_done():
                time.sleep(0.01)

        if os.environ["OMPI_COMM_WORLD_RANK"] == "0":
            await_until(lambda: os.path.exists("ready"))
            with iogauge.count("WRITE_BYTES", scope="job") as counts:
                os.mkdir("started")
                await_until(lambda: not os.path.exists("out/run-1.iog"))
            give(counts)
        else:
            os.mkdir("ready")
            await_until(lambda: os.path.exists("started"))
            os.write(os.open("other", os.O_WRONLY), bytes(4321))
    """)
    done = run(*launcher(mpi), *recording_in("out", "--stage", "never"), *program, variables=PYTHON_PACKAGE)
    assert json.loads(done.stdout) == [{"WRITE_BYTES": 4321}]
    assert not list(Path("out").glob(".removed@*"))
