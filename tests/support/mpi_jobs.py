"""Running MPI jobs, and checking what they counted."""

import json
import re

from harness import BUILD, IOGAUGE, launcher, run
from recorded import measure


def workload(name, mpi):
    return BUILD / f"tests/library/mpi/{name}_{mpi}"


def measure_job(mpi, *program, ranks=2, **options):
    return measure(*launcher(mpi, ranks), *program, **options)


def process_of(job, rank):
    """Waits until that rank of the workload job.c has announced its id."""
    job.await_output(f"rank {rank} is process ")
    return int(re.search(rf"rank {rank} is process (\d+)", job.stdout)[1])


def check_counts(recorded, expected, ranks=2):
    """Also checks that no other function has moved any bytes.

    `expected` maps a function, without "MPI_", to its calls, bytes sent and bytes received. A tuple stands for every
    rank, and a list has a tuple for each rank. Zeros at the end of a tuple may be left out.
    """
    found = {}
    for row in recorded.rows("--view", "mpi", "--per-rank"):
        rank = 0 if ranks == 1 else row.number("rank")
        by_rank = found.setdefault(row["function"].removeprefix("MPI_"), [(0, 0, 0)] * ranks)
        by_rank[rank] = (row.number("calls"), row.number("bytes_sent"), row.number("bytes_received"))
    for function, counts in expected.items():
        wanted = [(*each, 0, 0, 0)[:3] for each in (counts if isinstance(counts, list) else [counts] * ranks)]
        assert found.pop(function, [(0, 0, 0)] * ranks) == wanted, function
    for function, by_rank in found.items():
        assert [counts[1:] for counts in by_rank] == [(0, 0)] * ranks, function


def functions_in(recorded):
    """Gives each function's row, summed over the ranks."""
    return {row["function"]: row for row in recorded.rows("--view", "mpi")}


def messages_in(recorded):
    """Gives the sender, receiver, messages and bytes of each pair of ranks."""
    pairs = json.loads(recorded.text("--view", "mpi", "--format", "json"))["messages"]
    return sorted((pair["from"], pair["to"], pair["messages"], pair["bytes"]) for pair in pairs)


def mpi_report(recording):
    """Gives all that `iogauge report` prints, even for a recording that has not begun."""
    report = run(IOGAUGE, "report", recording, "--view", "mpi", status=None)
    return report.stdout + report.stderr
