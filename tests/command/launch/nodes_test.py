"""Jobs on several machines: ranks that share only a directory, and recordings that are copied out to it."""

import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, launcher, run
from mpi_jobs import check_counts, messages_in, workload
from recorded import Recorded, measure, recording_in
from running import Running, eventually

# This appends its input to the file "data".
APPENDER = BUILD / "tests/command/launch/appender"
CONTAINER = ["unshare", "-Ur", "--pid", "--fork"]
each_stage = pytest.mark.parametrize("stage", ["never", "always"])


def as_rank(rank, ranks):
    return ["env", f"PMI_RANK={rank}", f"PMI_SIZE={ranks}"]


def recording_with(stage):
    return [IOGAUGE, "run", "-o", "recording", "--stage", stage, "--"]


def run_ranks(ranks, *command, succeed=True):
    """Starts all the ranks at once. Each appends one byte."""
    with ExitStack() as stack:
        running = [
            stack.enter_context(Running("sh", "-c", 'printf x | "$@"', "sh", *as_rank(rank, ranks), *command, APPENDER))
            for rank in range(ranks)
        ]
        finished = [rank.finish() for rank in running]
    if succeed:
        assert [rank.stderr for rank in finished if rank.returncode != 0] == []
    return finished


def recorded_bytes(recording="recording"):
    files = Recorded(recording).files()
    return files["data"].number("bytes_written") if "data" in files else 0


def skip_unless_allowed(*unshare):
    trial = run(*unshare, "true", status=None)
    if trial.returncode != 0:
        pytest.skip(f"nodes cannot be simulated without user namespaces: {trial.stderr}")


@each_stage
def test_ranks_on_two_hosts_make_one_recording(mpi, stage):
    skip_unless_allowed("unshare", "-Ur", "unshare", "--uts")
    # The launcher shares the ranks' user namespace, since Open MPI compares their user ids.
    as_root = ["unshare", "-Ur"]
    name_host = 'hostname 127.0.0.$((2 + ${OMPI_COMM_WORLD_RANK:-$PMI_RANK})) && exec "$@"'
    on_own_host = ["unshare", "--uts", "sh", "-c", name_host, "sh"]

    run(*as_root, *launcher(mpi), *on_own_host, *recording_with(stage), workload("job", mpi), "exchange")

    recorded = Recorded("recording")
    check_counts(recorded, {"Sendrecv": (1, 20, 20), "Finalize": (1,)})
    assert messages_in(recorded) == [(0, 1, 1, 20), (1, 0, 1, 20)]
    assert [process["host"] for process in recorded.rows("--per-rank")] == ["127.0.0.2", "127.0.0.3"]
    text = recorded.text()
    assert "exit status 0" in text
    assert "load balance" in text
    assert "left no data" not in text


@each_stage
@pytest.mark.parametrize("killed", [False, True])
def test_ranks_in_containers_may_share_a_host_name_and_a_process_id(stage, killed):
    skip_unless_allowed(*CONTAINER)
    instead = ["sh", "-c", "printf x >>data; kill -KILL $$"] if killed else []
    run_ranks(3, *CONTAINER, *recording_with(stage), *instead, succeed=not killed)
    assert recorded_bytes() == 3
    Recorded("recording").totals().check(processes=3)


def test_without_an_output_ranks_find_one_directory_by_the_jobs_id(mpi):
    job = run(*launcher(mpi), IOGAUGE, "run", "--", workload("job", mpi), "exchange")
    (made,) = os.listdir()
    assert f"iogauge report {made}\n" in job.stderr
    check_counts(Recorded(made), {"Sendrecv": (1, 20, 20)})


def test_each_step_of_a_slurm_job_gets_a_directory_of_its_own():
    for step in (0, 1):
        run_ranks(2, "SLURM_JOB_ID=71", f"SLURM_STEP_ID={step}", IOGAUGE, "run", "--")
        assert recorded_bytes(f"iogauge-appender-71_{step}") == 2


@each_stage
def test_ranks_that_start_at_once_share_the_directory_and_only_rank_0_speaks(stage):
    first, *others = run_ranks(16, *recording_with(stage))
    assert recorded_bytes() == 16
    assert first.stderr == "iogauge: when the job has ended, see: iogauge report recording\n"
    assert [rank.stderr for rank in others] == [""] * 15


@each_stage
@pytest.mark.parametrize("ranks", [1, 2, 5])
@pytest.mark.parametrize("earlier", ["two_ranks", "plain_run", "own_failure_and_two_ranks"])
def test_every_rank_of_a_second_job_is_refused_and_changes_nothing(stage, ranks, earlier):
    def contents():
        return {file.name: file.read_bytes() for file in Path("recording").iterdir()}

    if earlier == "own_failure_and_two_ranks":
        assert run_ranks(ranks, *recording_with(stage), "./missing", succeed=False)[-1].returncode == 127
    if earlier == "plain_run":
        run(*recording_with(stage), APPENDER, input="")
    else:
        run_ranks(2, *recording_with(stage))
    before = contents()

    for rank in run_ranks(ranks, *recording_with(stage), succeed=False):
        assert rank.returncode != 0
        assert rank.stdout == ""
        assert "'recording' already holds a recording" in rank.stderr
    assert contents() == before


def test_a_job_with_another_id_does_not_fill_the_gaps_of_the_first():
    def run_rank(rank, job, **options):
        return run(*as_rank(rank, 2), f"PMIX_NAMESPACE={job}", *recording_with("never"), "true", **options)

    run_rank(0, "first")
    assert "already holds a recording" in run_rank(1, "second", status=None).stderr
    run_rank(1, "first")


def test_ranks_that_left_no_data_are_named_first_last_and_in_between():
    for rank in (1, 2, 6, 8):
        run(*as_rank(rank, 11), *recording_with("never"), "true")
    assert "note: ranks 0,3-5,7,9-10 left no data\n" in Recorded("recording").text()


def test_a_rank_that_the_launcher_took_to_another_node_is_named_with_advice():
    os.symlink("/usr/bin/env", "mpirun")
    text = measure(os.path.abspath("mpirun"), "PMI_RANK=0", "PMI_SIZE=2", "true").text()
    assert "rank 1 left no data; to reach other nodes, put `iogauge run` after mpirun" in text


class StagedRank(Running):
    """A rank that records in `local`, a folder on its node, and copies that to "recording"."""

    def __init__(self, interval):
        staging = recording_in("recording", "--stage", "always", "--stage-interval", interval)
        super().__init__(*as_rank(0, 1), *staging, APPENDER)
        self.written = 0
        self.local = None

    def wait_until_ready(self):
        self.await_output("\n")
        local = Path(self.stdout.splitlines()[0])
        assert local.name.startswith("iogauge-")
        self.local = local
        # A signal is passed on only between copies, so the first copy is over once this one is answered.
        os.kill(self.pid, signal.SIGUSR1)
        self.await_output("signalled")

    def __exit__(self, *_):
        super().__exit__()
        if self.local:
            shutil.rmtree(self.local, ignore_errors=True)

    def append(self, size):
        self.send("x" * size)
        self.written += size
        self.await_output(f"wrote {self.written}.")


def test_a_staged_recording_is_copied_on_sigterm_and_at_the_end_and_leaves_nothing_on_the_node():
    with StagedRank("3600") as rank:
        rank.append(5)
        assert recorded_bytes() == 0
        assert rank.local.exists()

        os.kill(rank.pid, signal.SIGTERM)
        assert eventually(lambda: recorded_bytes() == 5)
        rank.append(7)
        assert recorded_bytes() == 5

        assert rank.finish().returncode == 0
        assert recorded_bytes() == 12
        Recorded("recording").totals().check(ending="exit status 0")
        assert not rank.local.exists()


def test_a_staged_recording_is_copied_at_intervals_and_sigkill_loses_only_what_came_after():
    with StagedRank("0.1") as rank:
        for _ in range(3):
            rank.append(5)
            assert eventually(lambda: recorded_bytes() == rank.written)
        rank.append(5)
        os.killpg(rank.pid, signal.SIGKILL)

        assert rank.finish().returncode == -signal.SIGKILL
        assert 15 <= recorded_bytes() <= 20
        assert eventually(lambda: Recorded("recording").totals()["ending"].startswith("end not"))


def test_if_the_last_copy_fails_the_recording_stays_on_the_node_and_the_status_is_kept():
    with StagedRank("3600") as rank:
        rank.append(5)
        shutil.rmtree("recording")
        Path("recording").touch()

        done = rank.finish()

        assert done.returncode == 0
        assert "Not a directory" in done.stderr
        assert f"stays in '{rank.local}'" in done.stderr
        Recorded(rank.local).file("data").check(bytes_written=5)
