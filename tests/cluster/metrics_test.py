"""`iogauge metrics`, also through the real node_exporter and Prometheus."""

import json
import os
import pwd
import re
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import IOGAUGE, from_debian, run
from local_jobs import OTHER_USER, LocalJobs

from slurm import wait_for

# Each line makes it write that many bytes in a child, and one byte itself.
WRITER = "echo; while read size; do head -c $size /dev/zero >> data; printf x >> data; echo; done"


@pytest.fixture
def node():
    return LocalJobs()


def read_metrics(node, status=0):
    text = run(IOGAUGE, "metrics", variables=node.variables, status=status).stdout
    return {series: float(value) for series, value in re.findall(r"^([^#].*) (\S+)$", text, re.MULTILINE)}


def series(name, operation, job="17", user=None):
    account = pwd.getpwuid(os.geteuid() if user is None else user).pw_name
    mount = run("stat", "--format=%m", ".").stdout.strip()
    return f'iogauge_{name}_total{{jobid="{job}",user="{account}",mount="{mount}",operation="{operation}"}}'


def write(job, size):
    job.stdin.write(b"%d\n" % size)
    job.stdout.readline()


def test_counters_are_exact_and_never_go_down_as_processes_end_and_are_collected(node):
    earlier = {}
    with node.start(WRITER, SLURM_JOB_ID="17") as job:
        job.stdout.readline()
        for turn in range(1, 7):
            write(job, 1000)
            now = read_metrics(node)
            assert (now[series("bytes", "write")], now[series("operations", "write")]) == (1001 * turn, 2 * turn)
            assert now[series("io_seconds", "write")] > earlier.get(series("io_seconds", "write"), 0)
            assert [name for name, value in earlier.items() if now[name] < value] == []
            earlier = now
            if turn % 2 == 0:
                run(IOGAUGE, "collect", "-o", "out", "--job=17", variables=node.variables)
    run(IOGAUGE, "collect", "-o", "out", "--job=17", variables=node.variables)
    assert (node.left(), read_metrics(node)) == ([], {"iogauge_unread_jobs": 0})


def test_pipes_and_devices_are_no_file_systems(node):
    node.run("head -c 5000 /dev/zero | cat > /dev/null", SLURM_JOB_ID="17")
    assert [name for name, value in read_metrics(node).items() if 'operation="write"' in name and value != 0] == []


def test_root_counts_each_job_as_its_user_and_one_that_cannot_be_read_stops_no_other(node):
    Path("precious").write_text("kept")
    for job in ("17", "18"):
        node.run("head -c 10 /dev/zero > data; :", user=OTHER_USER, SLURM_JOB_ID=job)
    first, second = (node.folder / name for name in node.left())
    node.run(f"echo damaged > {first}/damaged.iog; ln -s $PWD/precious {second}/.metrics.part", user=OTHER_USER)
    metrics = read_metrics(node, status=1)
    assert (metrics[series("bytes", "write", user=OTHER_USER)], metrics["iogauge_unread_jobs"]) == (10, 1)
    assert Path("precious").read_text() == "kept"


@contextmanager
def serving(program, *options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with subprocess.Popen([program, f"--web.listen-address={address}", *options], stderr=subprocess.DEVNULL) as server:
        try:
            yield address
        finally:
            server.kill()


def ask(address, query):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}") as answer:
            return json.load(answer)["data"]["result"]
    except OSError:  # It is still starting.
        return []


@pytest.mark.full
def test_prometheus_gets_the_counters_through_node_exporter_and_names_stay_text(node):
    programs = from_debian("prometheus", "prometheus", "prometheus-node-exporter") / "usr/bin"
    job_id, mount = 'a"b\\c\n} 1', Path.cwd() / 'm "\\\nß'
    mount.mkdir()
    os.mkdir("textfiles")
    script = (
        'mount -t tmpfs none "$1" && env LD_PRELOAD="$2" head -c 1234 /dev/zero > "$1/data" && "$3" metrics -o "$4"'
    )
    arguments = [mount, node.preloaded["LD_PRELOAD"], IOGAUGE, "textfiles/iogauge.prom"]
    run(
        "unshare",
        "--mount",
        "--map-root-user",
        "sh",
        "-c",
        script,
        "sh",
        *arguments,
        variables=node.variables | {"SLURM_JOB_ID": job_id},
    )
    run(programs / "promtool", "check", "metrics", input=Path("textfiles/iogauge.prom").read_text())

    only_textfiles = [
        "--collector.disable-defaults",
        "--collector.textfile",
        "--collector.textfile.directory=textfiles",
    ]
    with serving(programs / "prometheus-node-exporter", *only_textfiles) as exporter:
        scraping = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [exporter]}]}
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [scraping]}))
        with serving(
            programs / "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=store"
        ) as prometheus:
            query = 'iogauge_bytes_total{operation="write"} > 0'
            wait_for(lambda: ask(prometheus, query), "Prometheus to have the counters")
            (found,) = ask(prometheus, query)
    assert (found["metric"]["jobid"], found["metric"]["mount"], found["value"][1]) == (job_id, str(mount), "1234")
