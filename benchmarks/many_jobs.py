"""The speed of `iogauge jobs`, and how it grows with the number of jobs."""

import contextlib
import os
import shutil
import sqlite3
import sys
from functools import partial
from pathlib import Path

from rounds import Bench, Command, in_turn, milliseconds, output_of

RECORDINGS = 1000
DAY = 86_400
# Each invented job lasts six hours, and has 30 intervals on each of three file systems.
INVENT = f"""
CREATE TEMP TABLE numbers AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {{}})
    SELECT i FROM n;
INSERT INTO jobs SELECT i, i, i, i, 'user' || i % 900, 'program' || i % 4000, 'iogauge', 1.7e9 + i * 60,
    1.7e9 + i * 60 + {DAY // 4}, 64, 64, 'exit status 0', NULL, 1, NULL, NULL FROM numbers;
INSERT INTO file_systems SELECT job, '/mount' || i, 'lustre', 1.5, job * 7919 % 100003, job, 30, 30, 30
    FROM jobs CROSS JOIN (SELECT i FROM numbers LIMIT 3);
INSERT INTO activity SELECT job, mount, start_time + (i - 1) * 720, start_time + i * 720, 1, 1, 1, 1, 1
    FROM jobs CROSS JOIN file_systems USING (job) CROSS JOIN (SELECT i FROM numbers LIMIT 30);
INSERT INTO findings SELECT job, 'kind' || job % 12, 10, 0.5, NULL FROM jobs;
"""


def bench_adding(bench: Bench) -> None:
    os.mkdir("archive")
    for number in range(RECORDINGS):
        output_of([bench.iogauge, "run", "-q", "-o", f"archive/{number}", "--", "sh", "-c", "cat data > copy; :"])
    output_of(["gzip", "-r", "archive"])

    def each() -> float:
        Path("added.db").unlink(missing_ok=True)
        return milliseconds([bench.iogauge, "jobs", "add", "-d", "added.db", "archive"]) / RECORDINGS

    (taken,) = in_turn(bench.repeats, each)
    with contextlib.closing(sqlite3.connect("added.db")) as database:
        if database.execute("SELECT count(*) FROM jobs").fetchone() != (RECORDINGS,):
            sys.exit("the recordings were not all added")
    bench.show("`jobs add`, a small recording, whole", taken, "200 a second", [5] * bench.repeats, 1, "ms")
    shutil.rmtree("archive")


def peak_mebibytes(command: Command) -> float:
    pid = os.posix_spawn(command[0], tuple(command), os.environ)
    return float(os.wait4(pid, 0)[2].ru_maxrss) / 1024


def bench_jobs(bench: Bench) -> None:
    bench_adding(bench)
    sizes = (100_000, 10_000)
    os.mkdir("empty")
    for size in sizes:
        output_of([bench.iogauge, "jobs", "add", "-d", f"{size}.db", "empty"])
        with contextlib.closing(sqlite3.connect(f"{size}.db")) as database:
            database.executescript(INVENT.format(size))

    def report(size: int, *options: str) -> Command:
        return [bench.iogauge, "jobs", "report", "-d", f"{size}.db", "-o", "report", *options]

    between = ["--filesystem=/mount2", f"--since={1_700_000_000 + DAY}", f"--until={1_700_000_000 + 60 * DAY}"]
    cases = {kind: [f"--format={kind}"] for kind in ("text", "csv", "json", "html")}
    cases |= {"sorted": ["--sort=metadata"], "between two times": between}
    for title, options in cases.items():
        (taken,) = in_turn(bench.repeats, partial(milliseconds, report(sizes[0], *options)))
        bench.show(f"`jobs report` of 100,000, {title}, whole", taken, "the allowance", [2000] * bench.repeats, 1, "ms")
    for title, measure, unit in (("time", milliseconds, "ms"), ("memory", peak_mebibytes, "MiB")):
        large, small = in_turn(bench.repeats, *(partial(measure, report(size)) for size in sizes))
        bench.show(f"its {title}, whole", large, "10,000 jobs", small, 12, unit)
