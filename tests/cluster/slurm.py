"""A real Slurm with two nodes and three users, in namespaces of its own, around an installed iogauge."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, SOURCE, run
from recorded import Recorded

USERS = {"ada": 41001, "ben": 41002, "staff": 41003}
SETTINGS = """
ClusterName=test
SlurmctldHost=login(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/mnt/munge/socket
StateSaveLocation=/mnt/state
SlurmdSpoolDir=/mnt/spool/%n
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmdLogFile=/mnt/%n.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0,bf_interval=1
MailProg=/bin/true
KillWait=3
NodeName=n1 NodeAddr=127.0.0.1 Port=17001 CPUs=8
NodeName=n2 NodeAddr=127.0.0.1 Port=17002 CPUs=8
PartitionName=all Nodes=n1,n2 Default=YES
"""
PRIVATE_TMP = "JobContainerType=job_container/tmpfs\nPrologFlags=Contain\n"
PLUG_IN = "optional /mnt/prefix/lib/iogauge-slurm.so archive=/mnt/archive group=staff"


def wait_for(condition, what, seconds=150):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


class Cluster:
    def __init__(self, folder, first_pid):
        self.folder = folder
        self.enter = ["nsenter", f"--target={first_pid}", "--net", "--mount", "--uts", "--ipc", "--pid"]
        self.enter += ["env", "-i", "PATH=/usr/sbin:/usr/bin", "SLURM_CONF=/mnt/slurm.conf"]

    def as_root(self, *command, node=None, **options):
        on_node = (
            ["nsenter", "--mount", "--uts", "--target", (self.folder / f"{node}.pid").read_text()[:-1]] if node else []
        )
        return run(*self.enter, *on_node, *command, **options)

    def as_user(self, script, user="ada", **options):
        become = ["setpriv", "--reuid", user, "--regid", user, "--init-groups", "env", f"HOME=/mnt/home/{user}"]
        return self.as_root(*become, "bash", "-c", f"cd && . .profile && {script}", stdin=subprocess.DEVNULL, **options)

    def home(self, user="ada"):
        return self.folder / "home" / user

    def submit(self, name, script, options="", user="ada"):
        """Returns the job's id. Its output goes to NAME.out."""
        (self.home(user) / f"{name}.sh").write_text(f"#!/bin/bash\n{script}\n")
        return self.as_user(f"sbatch --parsable -o {name}.out {options} {name}.sh", user).stdout.strip()

    def await_all_jobs(self):
        wait_for(lambda: not self.as_root("squeue", "--noheader").stdout, "the jobs to end")

    def recording(self, job):
        return Recorded(self.folder / "archive" / job)

    def facts(self, job):
        return json.loads(self.recording(job).text("--format=json"))["job"]

    def written(self, job, user="ada"):
        """The bytes for each of the user's files."""
        rows = self.recording(job).rows("--view=files")
        home = f"/mnt/home/{user}/"
        return {row["path"].removeprefix(home): row.number("bytes_written") for row in rows if home in row["path"]}

    def left_behind(self, node):
        listing = "ls -d /dev/shm/* /run/iogauge/* 2>/dev/null; :"
        return self.as_root("sh", "-c", listing, node=node).stdout.split()

    def check_clean(self):
        assert [self.left_behind(node) for node in (None, "n1", "n2")] == [[], [], []]
        assert self.as_root("sinfo", "--noheader", "--format=%D %t").stdout == "2 idle\n"
        logs = "".join((self.folder / f"{node}.log").read_text() for node in ("n1", "n2"))
        assert "iogauge:" not in logs


def install(folder):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", folder / "staged")
    (command,) = (folder / "staged").rglob(f"bin/{IOGAUGE.name}")
    command.parents[1].rename(folder / "prefix")


def write_accounts(folder, profile):
    accounts = {
        "passwd": "".join(f"{name}:x:{uid}:{uid}::/mnt/home/{name}:/bin/bash\n" for name, uid in USERS.items()),
        "group": "".join(f"{name}:x:{uid}:\n" for name, uid in USERS.items()),
    }
    for name, lines in accounts.items():
        (folder / "etc" / name).write_text(Path("/etc", name).read_text() + lines)
    # For --export=NONE, Slurm logs the user in.
    (folder / "etc/shadow").write_text("".join(f"{name}:*:20000:0:99999:7:::\n" for name in ("root", *USERS)))
    (folder / "etc/hosts").write_text("127.0.0.1 localhost login n1 n2\n")
    for name, uid in USERS.items():
        home = folder / "home" / name
        home.mkdir(0o700)
        (home / ".profile").write_text(f"export SLURM_CONF=/mnt/slurm.conf PATH=/mnt/prefix/bin:/usr/bin\n{profile}\n")
        os.chown(home, uid, uid)


def write_settings(folder, set_up, private_tmp):
    settings = SETTINGS + (PRIVATE_TMP if private_tmp else "")
    (folder / "plugstack.conf").write_text(PLUG_IN + "\n" if set_up == "plug-in" else "")
    (folder / "job_container.conf").write_text(
        "".join(f"NodeName={node} AutoBasePath=true BasePath=/mnt/private/{node}\n" for node in ("n1", "n2"))
    )
    local = "export IOGAUGE_LOCAL_DIR=/run/iogauge\n" if private_tmp else ""
    if set_up == "module":
        epilog = (folder / "prefix/share/iogauge/slurm-epilog").read_text()
        epilog = epilog.replace("/opt/iogauge", "/mnt/prefix").replace("/scratch/iogauge", "/mnt/archive")
        epilog = epilog.replace("\n", f"\n{local}", 1)
        (folder / "epilog").write_text(epilog.replace("logger -t iogauge", 'cat >>"/mnt/$SLURMD_NODENAME.log"'))
        (folder / "epilog").chmod(0o755)
        settings += "Epilog=/mnt/epilog\n"
    (folder / "slurm.conf").write_text(settings)
    load = 'eval "$(modulecmd bash load /mnt/prefix/share/iogauge/modulefiles/iogauge-site)"'
    return local + load if set_up == "module" else ""


@contextmanager
def cluster(set_up, private_tmp=False):
    """`set_up` is "plug-in", "module" or "bare"."""
    if run("unshare", "--mount", "--net", "--pid", "--fork", "true", status=None).returncode != 0:
        pytest.skip("only root can make the namespaces, so nothing was checked under a real Slurm")
    folder = Path.cwd() / set_up
    for name in ("etc", "home", "munge", "state", "spool/n1", "spool/n2", "private", "archive"):
        (folder / name).mkdir(0o755, parents=True)
    install(folder)
    write_accounts(folder, write_settings(folder, set_up, private_tmp))
    script = shutil.copy(SOURCE / "tests/cluster/start_slurm.sh", folder)
    isolated = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
    variables = {"PATH": "/usr/sbin:/usr/bin", "SLURM_CONF": "/mnt/slurm.conf"}
    with open(folder / "log", "w") as log:
        outer = subprocess.Popen([*isolated, script, folder], env=variables, stdout=log, stderr=log)
    try:
        wait_for(lambda: (folder / "started").exists() or outer.poll() is not None, "Slurm to start")
        assert outer.poll() is None, (folder / "log").read_text()
        running = Cluster(folder, run("pgrep", "-P", str(outer.pid)).stdout.strip())
        wait_for(lambda: running.as_root("sinfo", "-h", "-o", "%D %t", status=None).stdout == "2 idle\n", "the nodes")
        for node in (None, "n1", "n2") if set_up == "module" and private_tmp else ():
            running.as_root("mkdir", "--mode=1777", "/run/iogauge", node=node)
        yield running
    finally:
        outer.kill()
        outer.wait()
