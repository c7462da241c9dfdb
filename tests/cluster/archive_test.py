"""`iogauge collect --archive` and `--all`, and the ids of other schedulers."""

import datetime
import fcntl
import json
import os
import shutil
import socket
import stat
from pathlib import Path

import pytest
from harness import IOGAUGE, run
from local_jobs import OTHER_USER, THIRD_USER, LocalJobs
from recorded import Recorded

PACK = f"node@{socket.gethostname()}.iog.gz"
WRITER = "head -c 1000 /dev/zero >> data; :"


@pytest.fixture
def node():
    return LocalJobs()


def collect(node, *options, status=0, **variables):
    return run(IOGAUGE, "collect", "--archive=archive", *options, variables=node.variables | variables, status=status)


def written(recording):
    return Recorded(recording).file("data").number("bytes_written")


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_a_job_is_compressed_filed_by_date_and_found_by_its_id(node):
    before = datetime.date.today()
    node.run(WRITER, SLURM_JOB_ID="17")
    collect(node, SLURM_JOB_ID="17")
    assert os.readlink("archive/17") in {f"{day}/17.{os.geteuid()}" for day in (before, datetime.date.today())}
    assert (os.listdir("archive/17"), mode_of("archive/17"), mode_of(f"archive/17/{PACK}")) == ([PACK], 0o700, 0o600)
    assert (written("archive/17"), written(f"archive/17/{PACK}"), node.left()) == (1000, 1000, [])
    run("gunzip", f"archive/17/{PACK}")
    assert written("archive/17") == 1000


def test_a_job_that_comes_back_on_another_day_stays_one_recording(node):
    node.run(WRITER, SLURM_JOB_ID="17")
    collect(node, "--job=17")
    Path("archive", os.readlink("archive/17")).parent.rename("archive/2020-02-02")
    os.unlink("archive/17")
    os.symlink(f"2020-02-02/17.{os.geteuid()}", "archive/17")
    node.run(WRITER, SLURM_JOB_ID="17")
    collect(node, "--job=17")
    assert (written("archive/17"), sorted(os.listdir("archive"))) == (2000, ["17", "2020-02-02"])

    os.utime("archive/17", (0, 0), follow_symlinks=False)
    node.run(WRITER, SLURM_JOB_ID="17")
    collect(node, "--job=17")
    assert (written("archive/17"), written(f"archive/2020-02-02/17.{os.geteuid()}")) == (1000, 2000)


def test_archiving_can_be_killed_at_every_step(node):
    node.run(WRITER, SLURM_JOB_ID="17")
    shutil.copytree(node.folder, "kept")
    for call in ("mkdir", "symlink", "fsync", "rename", "unlink"):
        for number in range(1, 100):
            shutil.rmtree("archive", ignore_errors=True)
            shutil.copytree("kept", node.folder, dirs_exist_ok=True)
            killer = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={number}"]
            command = [IOGAUGE, "collect", "--archive=archive", "--job=17"]
            if run(*killer, *command, variables=node.variables, status=None).returncode == 0:
                assert number > 1, call
                break
            collect(node, "--job=17")
            assert (written("archive/17"), node.left()) == (1000, []), (call, number)


def test_a_cut_compressed_pack_is_named(node):
    node.run(WRITER, SLURM_JOB_ID="17")
    collect(node, "--job=17")
    os.truncate(f"archive/17/{PACK}", 300)
    assert f"{PACK}': gzip cannot unpack it" in run(IOGAUGE, "report", "archive/17", status=1).stderr


def test_at_the_time_limit_it_gives_up_and_loses_nothing(node):
    node.run(WRITER, SLURM_JOB_ID="17")
    held = os.open(node.folder / node.left()[0], os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    assert "time limit was reached" in collect(node, "--job=17", "--timeout=0.2", status=1).stderr
    os.close(held)
    collect(node, "--all")
    assert (written("archive/17"), node.left()) == (1000, [])


def test_a_sweep_takes_the_ended_jobs_and_goes_on_past_a_damaged_one(node):
    for job in ("1", "2", "../3"):
        node.run(WRITER, SLURM_JOB_ID=job)
    (node.folder / f"iogauge-{os.geteuid()}-job-1/damaged.iog").write_bytes(b"no recording")
    with node.start("echo; read line", SLURM_JOB_ID="4") as running:
        running.stdout.readline()
        assert "damaged.iog" in collect(node, "--all", status=1).stderr
        assert [name.split("-")[-1] for name in node.left()] == ["4"]
    assert [written(f"archive/{name}") for name in ("2", "_.._3")] == [1000] * 2
    partial = run(IOGAUGE, "report", "archive/1", "--view=files", "--format=csv", status=1)
    assert ("damaged.iog" in partial.stderr, "/data,0,1000," in partial.stdout) == (True, True)


@pytest.mark.parametrize(
    ("in_job", "in_epilog", "name", "identity"),
    [
        ({"SLURM_JOB_ID": "7"}, {"SLURM_JOB_ID": "8", "SLURM_HET_JOB_ID": "7"}, "7", ("7", None)),
        ({"PBS_JOBID": "7[2].head", "PBS_ARRAY_INDEX": "2"}, None, "7[2].head", ("7[2].head", 2)),
        ({"LSB_JOBID": "7", "LSB_JOBINDEX": "0"}, None, "7", ("7", None)),
        ({"LSB_JOBID": "7", "LSB_JOBINDEX": "2"}, None, "7[2]", ("7", 2)),
        ({"FLUX_JOB_ID_PATH": "/ƒA/ƒB", "FLUX_JOB_ID": "ƒB"}, {"FLUX_JOB_ID": "ƒA"}, "ƒA", ("ƒA", None)),
        ({"FLUX_ENCLOSING_ID": "ƒA"}, {"FLUX_JOB_ID": "ƒA"}, "ƒA", ("ƒA", None)),
    ],
)
def test_each_schedulers_job_has_its_id(node, in_job, in_epilog, name, identity):
    node.run(WRITER, **in_job)
    collect(node, **(in_epilog or in_job))
    facts = json.loads(Recorded(f"archive/{name}").text("--format=json"))["job"]
    assert ((facts["id"], facts["array_index"]), written(f"archive/{name}")) == (identity, 1000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either -o DIR or --archive"),
        (["-o", "a", "--archive=b"], "either -o DIR or --archive"),
        (["-o", "a", "--all"], "--all needs --archive"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    assert message in run(IOGAUGE, "collect", *options, status=2).stderr


def test_a_missing_archive_or_group_or_a_users_link_loses_nothing(node):
    node.run(WRITER, user=OTHER_USER, SLURM_JOB_ID="17")
    assert "No such file" in collect(node, "--all", status=1).stderr
    os.mkdir("roots")
    node.run("ln -s roots archive", user=THIRD_USER)
    assert "will not use" in collect(node, "--all", status=1).stderr
    assert "there is no group" in collect(node, "--all", "--group=no-such-group", status=1).stderr
    assert (os.listdir("roots"), len(node.left())) == ([], 1)


def test_one_users_hanging_jobs_do_not_stop_a_sweep(node):
    os.mkdir("archive")
    for user, job in ((THIRD_USER, "1"), (THIRD_USER, "2"), (OTHER_USER, "3")):
        node.run("head -c 10 /dev/zero > /dev/null; :", user=user, SLURM_JOB_ID=job)
    held = [os.open(node.folder / name, os.O_RDONLY) for name in node.left()[:2]]
    for directory in held:
        fcntl.flock(directory, fcntl.LOCK_EX)
    assert collect(node, "--all", "--timeout=6", status=1).stderr.count("time limit") == 1
    assert [name[-1] for name in node.left()] == ["1", "2"]
    for directory in held:
        os.close(directory)


def as_epilog(node, *options, user=OTHER_USER, **more):
    os.makedirs("archive", exist_ok=True)
    return collect(node, "--job=17", f"--uid={user}", *options, **more)


@pytest.mark.parametrize("plant", ["mkdir -m 777 $name", "ln -s ../theirs $name", ": > $name"])
def test_another_user_can_neither_block_nor_receive_a_recording(node, plant):
    node.run(WRITER, user=OTHER_USER, SLURM_JOB_ID="17")
    os.mkdir("archive")
    os.chmod("archive", 0o1777)
    node.run(f"mkdir -m 777 theirs; cd archive; for name in 17 $(date +%F); do {plant}; done", user=THIRD_USER)
    as_epilog(node)
    assert (written("archive/17"), os.stat("archive/17").st_uid, os.listdir("theirs")) == (1000, OTHER_USER, [])
    assert len(list(Path("archive").glob("*.moved-*"))) == 2
    assert list(Path("archive").glob("*.moved-*/*")) == []


def test_a_made_up_id_does_not_take_or_keep_a_real_jobs_link(node):
    os.mkdir("archive")
    for _ in range(2):
        node.run("echo forged > forged", user=THIRD_USER, SLURM_JOB_ID="17")
        collect(node, "--all")
        if not Path("data").exists():
            node.run(WRITER, user=OTHER_USER, SLURM_JOB_ID="17")
            as_epilog(node)
        assert (os.stat("archive/17").st_uid, written("archive/17"), node.left()) == (OTHER_USER, 1000, [])


def test_only_the_named_group_can_read_besides_the_owner(node):
    node.run(WRITER, user=OTHER_USER, SLURM_JOB_ID="17")
    as_epilog(node, "--group=4321")
    node.run(WRITER, user=OTHER_USER, SLURM_JOB_ID="17")
    collect(node, "--all")
    packs = [f"archive/17/{name}" for name in os.listdir("archive/17")]
    assert len(packs) == 2
    for groups, status in (([4321], 0), ([], 1)):
        run("cat", *packs, user=THIRD_USER, group=THIRD_USER, extra_groups=groups, status=status)


def test_a_directory_of_another_user_and_an_open_archive_are_refused(node):
    node.run(WRITER, user=OTHER_USER, SLURM_JOB_ID="17")
    node.run("mkdir -m 777 theirs", user=THIRD_USER)
    refused = run(
        IOGAUGE, "collect", "-o", "theirs", "--job=17", f"--uid={OTHER_USER}", variables=node.variables, status=1
    )
    assert f"belongs to user {THIRD_USER}" in refused.stderr
    os.mkdir("archive")
    os.chmod("archive", 0o777)
    assert "will not use 'archive'" in as_epilog(node, status=1).stderr
    assert (os.listdir("theirs"), os.listdir("archive"), len(node.left())) == ([], [], 1)


def test_a_sweep_follows_no_link_and_believes_no_name(node):
    os.mkdir("precious", 0o700)
    Path("precious/empty.iog").touch()
    names = [f"iogauge-{user}-job-{number}" for user, number in ((0, 1), (THIRD_USER, 2), (0, 3))]
    node.run(
        f"cd {node.folder}; ln -s ../precious {names[0]}; ln -s ../precious {names[1]}; mkdir {names[2]}", THIRD_USER
    )
    collect(node, "--all")
    assert (os.listdir("precious"), Path("archive").exists()) == (["empty.iog"], False)
