"""Whose job a recording is of, and which file systems its files are on."""

import getpass
import os
import time
from pathlib import Path

from harness import IOGAUGE, MPIEXEC, run
from load_checks import both_ways, in_shell, notes_of, preload, report_of
from recorded import Recorded, measure

SLURM = {"SLURM_JOB_ID": "812", "SLURM_JOB_NAME": "melt", "SLURM_ARRAY_JOB_ID": "800", "SLURM_ARRAY_TASK_ID": "12"}


def ending_of(recorded):
    return recorded.totals()["ending"]


@both_ways
def test_a_recording_knows_its_job(record):
    variables = SLURM | {"SLURM_STEP_ID": "3", "SLURM_RESTART_COUNT": "1", "SLURM_JOB_START_TIME": "1700000000"}
    assert report_of(record("true", variables=variables))["job"] == {
        "id": "812",
        "name": "melt",
        "user": getpass.getuser(),
        "start_time": 1_700_000_000,
        "step": 3,
        "array_id": "800",
        "array_index": 12,
        "attempt": 1,
    }


@both_ways
def test_outside_a_job_only_the_user_and_the_start_are_known(record):
    before = time.time()
    job = report_of(record("true"))["job"]
    assert before <= job.pop("start_time") <= time.time()
    assert {name: value for name, value in job.items() if value is not None} == {"user": getpass.getuser()}


def test_the_status_is_the_scripts_whatever_its_steps_do():
    step = SLURM | {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
    preload("true", into="job", variables=step | {"SLURM_STEP_ID": "0"})
    assert ending_of(Recorded("job")) == "exit status unknown"

    preload("bash", "-c", "/bin/true; exit 5", into="job", variables=SLURM, status=5)
    recorded = preload("false", into="job", variables=step | {"SLURM_STEP_ID": "1"}, status=1)

    assert ending_of(recorded) == "exit status 5"
    assert report_of(recorded)["command"] == ["bash", "-c", "/bin/true; exit 5"]
    assert notes_of(recorded) == "the recording adds up 2 job steps: 0, 1"


def test_a_command_of_a_script_that_is_not_measured_does_not_give_the_status():
    assert ending_of(preload("true", variables=SLURM | {"SLURM_TASK_PID": "1"})) == "exit status unknown"


def test_attempts_are_named_and_the_last_gives_the_status():
    preload("false", into="job", variables=SLURM, status=1)
    recorded = preload("true", into="job", variables=SLURM | {"SLURM_RESTART_COUNT": "1"})

    assert ending_of(recorded) == "exit status 0"
    assert notes_of(recorded) == "the recording adds up 2 attempts of a requeued job: 0, 1"


def test_the_elements_of_an_lsf_array_are_named():
    for index in "12":
        recorded = preload("true", into="job", variables={"LSB_JOBID": "5", "LSB_JOBINDEX": index})
    assert notes_of(recorded) == "the recording adds up 2 elements of a job array: 1, 2"


def test_two_runs_into_one_directory_are_named():
    for first in (preload, measure):
        recorded = preload("true", into=first(*in_shell("/bin/true")).path)
        assert "adds up 2 commands that were started separately" in notes_of(recorded)


@both_ways
def test_a_files_mount_goes_by_its_device_and_not_by_its_path(record):
    os.symlink("/dev/shm", "link")
    name = f"link/iogauge-test-{os.getpid()}"
    recorded = record(*in_shell(f"echo > {name}", f"rm {name}", "echo > plain"))

    recorded.file(name).check(mount="/dev/shm")
    recorded.file("plain").check(mount=run("findmnt", "-no", "TARGET", "-T", ".").stdout.split()[0])


def test_a_darshan_export_has_the_jobs_id_ranks_and_mounts_and_no_system_files():
    # If both ranks found it missing, one cp would fail to create it.
    Path("copy2").touch()
    script = in_shell("cat /etc/passwd | cat > copy", [*MPIEXEC, "-n", "2", "cp", "copy", "copy2"], "cat copy")
    recorded = preload(*script, variables={"PBS_JOBID": "4711.server", "IOGAUGE_LEVEL": "log"})
    run(IOGAUGE, "export", recorded.path, "--to", "darshan", "-o", "job.darshan")

    log = Recorded("job.darshan")
    text = log.text("--format", "darshan-text")
    assert "# nprocs: 2\n" in text and "# jobid: 4711\n" in text and f"# uid: {os.getuid()}\n" in text
    assert set(log.files()) == {"copy", "copy2"}
    size = Path("/etc/passwd").stat().st_size
    log.file("copy").check(bytes_written=size, bytes_read=3 * size, mount=recorded.file("copy")["mount"])
