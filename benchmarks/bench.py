#!/usr/bin/env python3
"""Measures what iogauge adds to each call, beside its peers in the same run, and holds that against the targets."""

import argparse
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from blind_spots import bench_mappings, bench_rings, bench_trapping
from many_jobs import bench_jobs
from patterns import bench_transfers
from real_programs import bench_programs
from rounds import Bench, Command, in_turn, less, milliseconds, name_of, output_of

HERE = Path(__file__).resolve().parent
SHELL_LOOP = "i=0; while [ $i -lt 100 ]; do cat data >/dev/null; i=$((i+1)); done"
OPEN_MPI = ["mpirun.openmpi", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
OPEN_MPI += ["--mca", "oob_tcp_if_include", "lo", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]


def build_appio(build: Path, papi_source: Path) -> Path:
    """PAPI's own appio, linked statically: its shared build counts nothing."""
    tree = build / "benchmarks/appio"
    if not (tree / "libpapi.a").exists():
        print("Building PAPI's appio...", file=sys.stderr)
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(papi_source, tree, symlinks=True)
        options = ["--with-components=appio", "--with-shared-lib=no", "--with-tests=", "--with-pfm-prefix=/usr"]
        output_of(["./configure", *options], tree)
        output_of(["make", f"-j{os.cpu_count()}", "libpapi.a"], tree)
    program = tree / "appio_calls"
    libraries: Command = [tree / "libpapi.a", "-lpfm", "-pthread"]
    output_of(["cc", "-O2", "-DWITH_PAPI", f"-I{tree}", HERE / "calls.c", *libraries, "-o", program])
    return program


def bench_traces(bench: Bench) -> None:
    bench.own("write", "--level", "log")()
    size = sum(file.stat().st_size for file in Path(f"recording{bench.recordings}").iterdir())
    bench.show(
        "a call in the recording", [size / bench.recorded("files", "/big", "writes")], "the allowance", [32], 1, "B"
    )
    unwinding = bench.timed(lambda: bench.calls("unwind"))
    plain, stacked, bare = bench.in_turn(bench.own("read"), bench.own("read", "--stacks=8"), unwinding)
    bench.show("a stack of depth 8", less(stacked.added, plain.added), "`unw_backtrace`", bare.added, 1.5)


def bench_python(bench: Bench) -> None:
    def read_ns(depth: int, reads_lines: bool) -> float:
        switch = f"IOGAUGE_PYTHON_LINES={int(reads_lines)}"
        script: Command = ["/usr/bin/python3", HERE / "reads.py", str(depth)]
        taken, made = output_of(["env", switch, *bench.monitored("--stacks"), *script]).split()
        if (bench.recorded("sites", "/reads.py", "calls") >= int(made)) != reads_lines:
            sys.exit(f"the sites of Python's reads do not agree with {switch}")
        return float(taken)

    for title, depth, allowance in (("a Python line, 4 frames deep", 4, 100), ("the same, 32 frames deep", 32, 500)):
        with_lines, without = in_turn(bench.repeats, partial(read_ns, depth, True), partial(read_ns, depth, False))
        bench.show(title, less(with_lines, without), "the allowance", [allowance] * bench.repeats, 1)


def bench_datasets(bench: Bench) -> None:
    def read_ns(is_measured: bool) -> float:
        taken, made = output_of(
            [*(bench.monitored() if is_measured else []), bench.build / "benchmarks/dataset_calls"]
        ).split()
        if is_measured and bench.recorded("datasets", "/values.h5", "reads") != int(made):
            sys.exit("the reads of a dataset were not all counted")
        return float(taken)

    measured, bare = in_turn(bench.repeats, partial(read_ns, True), partial(read_ns, False))
    bench.show("`H5Dread` of one value", less(measured, bare), "the allowance", [500] * bench.repeats, 1)


def bench_other_calls(bench: Bench, appio: Path, peers: list[Path]) -> None:
    (stream,) = bench.in_turn(bench.own("fwrite"))
    bench.show("buffered 8-byte `fwrite`, whole", stream.whole, "bare", stream.bare, 1.5)
    own_program = bench.build / "benchmarks/papi_calls"
    own, theirs = bench.in_turn(
        bench.with_papi(own_program, "iogauge", "papi_read"), bench.with_papi(appio, "appio", "papi_read")
    )
    bench.show("`PAPI_read` of four events, whole", own.whole, "appio", theirs.whole, 1)

    titles = {
        "absolute_open": "`open` and `close`, a known absolute name",
        "open": "the same, a known relative name",
        "first_open": "the same, a new name each time",
    }
    for case, title in titles.items():
        own, *others = bench.in_turn(bench.own(case), *(bench.preloaded(peer, case) for peer in peers))
        if not peers:
            bench.show(title, own.added, "the bare calls", own.bare, None)
        for peer, other in zip(peers, others, strict=True):
            bench.show(title, own.added, name_of(peer), other.added, 1 / 3)
    (stat,) = bench.in_turn(bench.own("stat"))
    bench.show("`stat`", stat.added, "the bare call", stat.bare, None)


def bench_processes(bench: Bench, peers: list[Path]) -> None:
    def shell_loop(prefix: Command) -> float:
        return milliseconds([*prefix, "sh", "-c", SHELL_LOOP])

    def at_floor() -> float:
        with tempfile.TemporaryDirectory(dir=".") as folder:
            return shell_loop(["env", f"LD_PRELOAD={bench.build}/benchmarks/libfloor.so", f"FLOOR_DIR={folder}"])

    def resident_kib(prefix: Command) -> int:
        status = output_of([*prefix, "cat", "/proc/self/status"])
        return int(status.split("VmHWM:")[1].split()[0])

    others = [partial(shell_loop, ["env", f"LD_PRELOAD={peer}"]) for peer in peers]
    bare, own, floor, *theirs = in_turn(
        3 * bench.repeats, lambda: shell_loop([]), lambda: shell_loop(bench.monitored()), at_floor, *others
    )
    if bench.recorded("files", "/data", "opens") != 100:
        sys.exit("the shell's children were not all counted")
    bench.show("a shell that runs `cat` 100 times, whole", own, "bare", bare, 1.3, "ms")
    bench.show("the floor for that shell, whole", floor, "bare", bare, None, "ms")
    for peer, whole in zip(peers, theirs, strict=True):
        bench.show("that shell under iogauge, whole", own, name_of(peer), whole, None, "ms")
    own, bare = in_turn(3 * bench.repeats, lambda: resident_kib(bench.monitored()), lambda: resident_kib([]))
    bench.show("resident memory of `cat`", less(own, bare), "the allowance", [2048] * len(own), 1, "KiB")


def bench_growth(bench: Bench) -> None:
    hungry = bench.build / "tests/library/harm/hungry"

    def processor_ms(command: Command) -> float:
        before = os.times()
        output_of(command)
        after = os.times()
        return 1000 * (after.children_user + after.children_system - before.children_user - before.children_system)

    threads: Command = [hungry, "threads", "1000"]
    bare, own = in_turn(
        bench.repeats, lambda: processor_ms(threads), lambda: processor_ms([*bench.monitored(), *threads])
    )
    if bench.recorded("files", "/file-0099", "reads") != 1000:
        sys.exit("the threads' reads were not all counted")
    bench.show("1,000 threads that each open 100 files, processor time", own, "bare", bare, 2, "ms")

    def each_exec_ms(count: int) -> float:
        return milliseconds([*bench.monitored(), hungry, "executes", str(count)]) / count

    short, long = in_turn(3, lambda: each_exec_ms(200), lambda: each_exec_ms(2000))
    bench.show("an exec in a chain of 2,000, whole", long, "one in a chain of 200", short, 1.2, "ms")


def bench_mpi(bench: Bench) -> None:
    program = bench.build / "benchmarks/mpi_calls"
    if not program.exists() or not shutil.which("NPopenmpi"):
        print("Open MPI or NetPIPE is not installed, so MPI was NOT measured.", file=sys.stderr)
        return
    sends = bench.timed(
        lambda: [*OPEN_MPI, "-n", "1", *bench.monitored(), program], lambda: bench.recorded("mpi", "MPI_Send", "calls")
    )
    send, floor = bench.in_turn(sends, bench.floor("read"))
    bench.show("`MPI_Send`, level time", send.added, "the floor", floor.added, 2)

    def latency_ns(prefix: Command) -> float:
        output_of(
            [*OPEN_MPI, "-n", "2", *prefix, "NPopenmpi", "-l", "8", "-u", "8", "-p", "0", "-n", "100000", "-o", "np"]
        )
        size, megabits, _ = Path("np").read_text().split()  # its own time column has too few digits
        return int(size) * 8 / (float(megabits) * 2**20) * 1e9

    bare, own = in_turn(3 * bench.repeats, lambda: latency_ns([]), lambda: latency_ns(bench.monitored()))
    if bench.recorded("mpi", "MPI_Send", "calls") < 100_000:
        sys.exit("NetPIPE's sends were not counted")
    bench.show("NetPIPE's 8-byte latency, whole", own, "bare", bare, 1.12)


def main() -> int:
    groups = (
        "transfers",
        "traces",
        "python",
        "datasets",
        "calls",
        "processes",
        "growth",
        "programs",
        "trapping",
        "rings",
        "mappings",
        "mpi",
        "jobs",
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="a build tree with the tests enabled")
    parser.add_argument("--papi-source", type=Path, default=HERE.parent / "subprojects/papi-7.0.0/src")
    parser.add_argument(
        "--peer", type=Path, action="append", default=[], help="another library to preload, held to Darshan's targets"
    )
    parser.add_argument("--only", choices=groups, action="append")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    wanted = options.only or groups
    peers = [peer.resolve(strict=True) for peer in options.peer]
    bench = Bench(options.build.resolve(), options.repeats)
    appio = build_appio(bench.build, options.papi_source.resolve())

    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("big").write_bytes(bytes(1 << 21))
        for number in range(64):
            Path(f"big.{number}").write_bytes(bytes(1 << 21))
        Path("data").write_text("some text\n")
        Path("links").mkdir()
        for number in range(2000):
            os.link("data", f"links/{number}")
        print("| Case | iogauge adds | Against | Its figure | Ratio | Target |\n|---|--:|---|--:|--:|---|")
        if "transfers" in wanted:
            bench_transfers(bench, appio, peers)
        if "traces" in wanted:
            bench_traces(bench)
        if "python" in wanted:
            bench_python(bench)
        if "datasets" in wanted:
            bench_datasets(bench)
        if "calls" in wanted:
            bench_other_calls(bench, appio, peers)
        if "processes" in wanted:
            bench_processes(bench, peers)
        if "growth" in wanted:
            bench_growth(bench)
        if "programs" in wanted:
            bench_programs(bench, peers)
        if "trapping" in wanted:
            bench_trapping(bench)
        if "rings" in wanted:
            bench_rings(bench)
        if "mappings" in wanted:
            bench_mappings(bench)
        if "mpi" in wanted:
            bench_mpi(bench)
        if "jobs" in wanted:
            bench_jobs(bench)
    for table in bench.further_tables:
        print(f"\n{table}", end="")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
