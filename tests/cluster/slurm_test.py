"""The shipped set-ups under a real Slurm."""

import os
import shutil
import time
from pathlib import Path

import pytest
from harness import from_conda_forge, run
from recorded import parse_csv

from slurm import cluster, wait_for

pytestmark = pytest.mark.needs("Slurm's plug-in")

ON_BOTH_NODES = """
head -c 1000 /dev/zero > script
srun /bin/sh -c 'head -c $((100 + SLURM_PROCID)) /dev/zero > task$SLURM_PROCID; echo task'
echo done; exit 3"""


def stall(name):
    return f"head -c 70 /dev/zero > {name}; sleep 300"


def start_and_await_file(slurm, name, script, options=""):
    job = slurm.submit(name, script, options)
    wait_for(lambda: (slurm.home() / name).exists() and (slurm.home() / name).stat().st_size, f"the job {name}")
    return job


def check_job_on_both_nodes(slurm, job, name):
    assert (slurm.home() / f"{name}.out").read_text() == "task\ntask\ndone\n"
    written = slurm.written(job)
    assert [written[file] for file in ("script", "task0", "task1")] == [1000, 100, 101]
    assert sorted(os.listdir(slurm.recording(job).path)) == ["node@n1.iog.gz", "node@n2.iog.gz"]
    facts = slurm.facts(job)
    assert (facts["id"], facts["user"], facts["name"]) == (job, "ada", f"{name}.sh")
    assert "exit status 3" in slurm.recording(job).text()


def test_the_plug_in_loses_nothing_with_private_tmp_no_exported_variables_or_a_cancelled_job():
    with cluster("plug-in", private_tmp=True) as slurm:
        plain = slurm.submit("plain", ON_BOTH_NODES, "--nodes=2 --export=NONE")
        cancelled = start_and_await_file(slurm, "stalled", stall("stalled"), "--nodelist=n1")
        metrics = slurm.as_root("/mnt/prefix/bin/iogauge", "metrics", node="n1").stdout
        assert f'iogauge_bytes_total{{jobid="{cancelled}",user="ada",mount="/",operation="write"}} 70\n' in metrics
        # Neither a sweep nor what RemoveIPC does takes anything from a job that is running.
        slurm.as_root("/mnt/prefix/bin/iogauge", "collect", "--all", "--archive=/mnt/archive", node="n1")
        slurm.as_root("find", "/dev/shm", "-mindepth", "1", "-user", "ada", "-delete", node="n1")
        copy = f"IOGAUGE_LOCAL_DIR=/run/iogauge/running-{cancelled} /mnt/prefix/bin/iogauge collect --job={cancelled}"
        slurm.as_root("sh", "-c", f"{copy} --uid=41001 -o /mnt/home/ada/copy", node="n1")
        assert slurm.as_root("/mnt/prefix/bin/iogauge", "metrics", node="n1").stdout.count('"write"} 70\n') == 1
        slurm.as_user(f"scancel {cancelled}")
        slurm.await_all_jobs()

        check_job_on_both_nodes(slurm, plain, "plain")
        assert slurm.written(cancelled)["stalled"] == 70
        assert "killed by SIGTERM" in slurm.recording(cancelled).text()
        assert float(slurm.recording(cancelled).totals()["elapsed_seconds"]) > 0
        for user, status in (("ada", 0), ("staff", 0), ("ben", 1)):
            slurm.as_user(f"iogauge report /mnt/archive/{plain}", user, status=status)
        slurm.check_clean()


@pytest.mark.full
@pytest.mark.parametrize("set_up", ["plug-in", "module"])
@pytest.mark.parametrize("private_tmp", [False, True])
def test_each_kind_of_job(set_up, private_tmp):
    with cluster(set_up, private_tmp) as slurm:
        timed_out = slurm.submit("late", stall("late"), "--time=1")
        plain = slurm.submit("plain", ON_BOTH_NODES, "--nodes=2")
        element = 'head -c 1$SLURM_ARRAY_TASK_ID /dev/zero > element; echo "$SLURM_JOB_ID" > id$SLURM_ARRAY_TASK_ID'
        array = slurm.submit("array", element, "--array=1-3")
        parts = "srun sh -c 'head -c 5 /dev/zero > part0' : sh -c 'head -c 6 /dev/zero > part1'"
        mixed = slurm.submit("mixed", parts, "--nodelist=n1 : --nodelist=n2")
        again = 'head -c 9 /dev/zero >> again; [ "$SLURM_RESTART_COUNT" ] || sleep 300'
        requeued = start_and_await_file(slurm, "again", again, "--requeue --nodelist=n2")
        slurm.as_root("scontrol", "requeue", requeued)
        wait_for(lambda: "PENDING" in slurm.as_root("squeue", "-j", requeued, "-o", "%T").stdout, "the requeuing")
        time.sleep(3)  # Slurm 22.05 makes no private /tmp for a job that comes back within a second or two.
        slurm.as_root("scontrol", "update", "job", requeued, "StartTime=now")
        interactive = "echo $SLURM_JOB_ID; head -c 7 /dev/zero > login; srun sh -c 'head -c 8 /dev/zero > node'"
        (slurm.home() / "interactive.sh").write_text(interactive)
        allocated = slurm.as_user("salloc --quiet sh interactive.sh").stdout.strip()
        slurm.await_all_jobs()
        slurm.as_root("/mnt/prefix/bin/iogauge", "collect", "--all", "--archive=/mnt/archive")

        check_job_on_both_nodes(slurm, plain, "plain")
        for index in (1, 2, 3):
            job = (slurm.home() / f"id{index}").read_text().strip()
            assert slurm.written(job)["element"] == 10 + index
            assert (slurm.facts(job)["array_id"], slurm.facts(job)["array_index"]) == (array, index)
        assert (slurm.written(mixed)["part0"], slurm.written(mixed)["part1"], slurm.facts(mixed)["id"]) == (5, 6, mixed)
        assert slurm.written(requeued)["again"] == 18
        assert "exit status 0" in slurm.recording(requeued).text()
        assert "2 attempts" in slurm.recording(requeued).text()
        assert slurm.written(allocated)["node"] == 8
        assert slurm.written(allocated).get("login") == (7 if set_up == "module" else None)
        assert slurm.written(timed_out)["late"] == 70
        ending = "killed by SIGTERM" if set_up == "plug-in" else "end not recorded"
        assert ending in slurm.recording(timed_out).text()
        slurm.check_clean()


@pytest.mark.full
def test_the_output_of_the_scripts_above_is_that_of_a_cluster_without_iogauge():
    with cluster("bare") as slurm:
        slurm.submit("plain", ON_BOTH_NODES, "--nodes=2")
        slurm.await_all_jobs()
        assert (slurm.home() / "plain.out").read_text() == "task\ntask\ndone\n"
        assert os.listdir(slurm.folder / "archive") == []


def make_container(folder):
    """A folder with `head` and its libraries, and nothing of iogauge."""
    for name in ("etc", "dev", "proc", "sys", "tmp", "var/tmp", "mnt"):
        (folder / name).mkdir(parents=True)
    for program in ("/bin/sh", "/usr/bin/head"):
        for file in [program, *(word for word in run("ldd", program).stdout.split() if word.startswith("/"))]:
            (folder / file[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / file[1:])
    for name in ("passwd", "group"):
        (folder / "etc" / name).touch()


@pytest.mark.full
@pytest.mark.parametrize("set_up", ["plug-in", "module"])
def test_a_program_in_an_apptainer_container_is_recorded(set_up):
    apptainer = from_conda_forge("apptainer", "apptainer")
    with cluster(set_up) as slurm:
        make_container(slurm.folder / "container")
        # The users may be unable to reach the checkout, so it is mounted where Apptainer was installed to.
        shutil.copytree(apptainer, slurm.folder / "apptainer", symlinks=True)
        top = Path(*apptainer.parts[:2])
        reach = f"mount -t tmpfs none {top} && mkdir -p {apptainer} && mount --bind /mnt/apptainer {apptainer}"
        slurm.as_root("sh", "-c", reach, node="n1")
        inside = f"{apptainer}/bin/apptainer -q exec /mnt/container /usr/bin/head -c 55 /dev/zero > inside"
        job = slurm.submit("contained", inside, "--nodelist=n1")
        slurm.await_all_jobs()
        assert (slurm.home() / "contained.out").read_text() == ""
        (head,) = (row for row in slurm.recording(job).rows("--per-rank") if row["program"].endswith("/head"))
        head.check(bytes_written=55)
        slurm.check_clean()


@pytest.mark.full
@pytest.mark.needs("database of jobs (SQLiteCpp)")
def test_the_example_indexes_an_archive_with_a_job_array():
    with cluster("bare") as slurm:
        record = "iogauge run -q -o old/$day/$size -- head -c $size /dev/zero > data"
        slurm.as_user(f"for day in a b c d e; do for size in 10 200; do mkdir -p old/$day; {record}; done; done")
        slurm.as_user("/mnt/prefix/share/doc/iogauge/examples/index_archive.sh old all.db 3")
        slurm.await_all_jobs()
        (user,) = parse_csv(slurm.as_user("iogauge jobs report -d all.db --view users --format csv").stdout)
        user.check(user="ada", jobs=10, bytes_written=5 * 210)
        assert [file.name for file in slurm.home().glob("all.db*")] == ["all.db"]
