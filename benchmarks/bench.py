#!/usr/bin/env python3
"""Measures what iogauge adds to each call, beside its peers in the same run, and holds that against the targets."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from blind_spots import bench_mappings, bench_rings, bench_trapping
from many_jobs import bench_jobs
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


def bench_patterns(bench: Bench) -> None:
    """The transfers of real jobs: sizes that vary, random offsets, and a second thread."""
    titles = {
        "read": "`read`",
        "varied_read": "`read` of 1 to 512 bytes",
        "varied_write": "`write` of 1 to 512 bytes",
        "pread": "`pread` of 4 KiB at random",
    }
    patterns = [("varied_read", 1), ("varied_write", 1), ("pread", 1), ("read", 2), ("varied_read", 2), ("pread", 2)]
    for case, threads in patterns:
        floor, own = bench.in_turn(bench.floor(case, threads), bench.own(case, threads=threads))
        bench.show(titles[case] + (", two threads" if threads > 1 else ""), own.added, "the floor", floor.added, 2)


def bench_transfers(bench: Bench, appio: Path, peers: list[Path]) -> None:
    for case in ("read", "write"):
        runs = [bench.floor(case), bench.own(case, "--level", "count"), bench.own(case)]
        runs += [bench.with_papi(appio, "appio", case), *(bench.preloaded(peer, case) for peer in peers)]
        floor, counted, timed, appios, *theirs = (timing.added for timing in bench.in_turn(*runs))
        bench.show(f"`{case}`, level count", counted, "the floor", floor, 1)
        bench.show(f"`{case}`, level time", timed, "the floor", floor, 2)
        bench.show("the same", timed, "appio", appios, 0.1)
        for peer, added in zip(peers, theirs, strict=True):
            bench.show("the same", timed, name_of(peer), added, 0.25)
    bench_patterns(bench)


def bench_traces(bench: Bench) -> None:
    for case in ("read", "write"):
        floor, logged = bench.in_turn(bench.floor(case), bench.own(case, "--level", "log"))
        bench.show(f"`{case}`, level log", logged.added, "the floor", floor.added, 3)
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


def bench_programs(bench: Bench, peers: list[Path]) -> None:
    """As a site runs them: preloaded, and recording in the node's memory."""
    Path("small").mkdir()
    for number in range(5000):
        Path(f"small/{number}").write_bytes(bytes(1000))
    Path("lines").write_text("".join(f"{number * 7919 % 1_000_003}\n" for number in range(500_000)))
    Path("bigger").write_bytes(bytes(1 << 23))

    def plainly(program: Command, *variables: str) -> float:
        Path("result").unlink(missing_ok=True)
        return milliseconds(["env", *variables, *program])

    def at_site(program: Command) -> float:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as local:
            library = bench.build / "src/libiogauge.so"
            taken = plainly(program, f"LD_PRELOAD={library}", "IOGAUGE_JOB=1", f"IOGAUGE_LOCAL_DIR={local}")
            if not list(Path(local).glob("*/*.iog")):
                sys.exit(f"{program} was not recorded")
        return taken

    copy: Command = ["dd", "if=bigger", "of=result", "bs=64"]
    others = [partial(plainly, copy, f"LD_PRELOAD={peer}") for peer in peers]
    own, bare, *theirs = in_turn(2 * bench.repeats, partial(at_site, copy), partial(plainly, copy), *others)
    bench.show("`dd bs=64`, whole", own, "bare", bare, None, "ms")
    for peer, whole in zip(peers, theirs, strict=True):
        bench.show("what it loses", less(own, bare), name_of(peer), less(whole, bare), 0.333, "ms")

    programs: dict[str, Command] = {
        "`tar` of 5,000 small files": ["tar", "cf", "result", "small"],
        "`sort` of 500,000 lines": ["sort", "-o", "result", "lines"],
        "Python's start-up": ["/usr/bin/python3", "-c", "pass"],
        "LAMMPS's melt example": ["lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"],
    }
    for name, program in programs.items():
        if not shutil.which(program[0]):
            print(f"{program[0]} is not installed, so it was NOT measured.", file=sys.stderr)
            continue
        bare_run = partial(plainly, program)
        own, bare, again = in_turn(2 * bench.repeats, partial(at_site, program), bare_run, bare_run)
        spread = [max(pair) / min(pair) for pair in zip(bare, again, strict=True)]
        noise = statistics.quantiles(spread, n=5, method="inclusive")[-1]
        bench.show(f"{name}, whole", own, "bare", bare, noise, "ms")


def bench_other_calls(bench: Bench, appio: Path, peers: list[Path]) -> None:
    (stream,) = bench.in_turn(bench.own("fwrite"))
    bench.show("buffered 8-byte `fwrite`, whole", stream.whole, "bare", stream.bare, 1.5)
    own_program = bench.build / "benchmarks/papi_calls"
    own, theirs = bench.in_turn(
        bench.with_papi(own_program, "iogauge", "papi_read"), bench.with_papi(appio, "appio", "papi_read")
    )
    bench.show("`PAPI_read` of four events, whole", own.whole, "appio", theirs.whole, 3)

    runs = [bench.own("open"), bench.own("first_open"), bench.own("stat")]
    runs += [bench.preloaded(peer, case) for peer in peers for case in ("open", "first_open")]
    opening, first, stat, *others = bench.in_turn(*runs)
    bench.show("`open` and `close`", opening.added, "the bare calls", opening.bare, None)
    for peer, peers_opening, peers_first in zip(peers, others[::2], others[1::2], strict=True):
        bench.show("the same", opening.added, name_of(peer), peers_opening.added, 0.5)
        bench.show("the same, a new name each time", first.added, name_of(peer), peers_first.added, 0.5)
        bench.show("`stat`", stat.added, f"{name_of(peer)}'s `open` and `close`", peers_opening.added, 0.5)


def bench_processes(bench: Bench, peers: list[Path]) -> None:
    def shell_loop(prefix: Command) -> float:
        return milliseconds([*prefix, "sh", "-c", SHELL_LOOP])

    def resident_kib(prefix: Command) -> int:
        status = output_of([*prefix, "cat", "/proc/self/status"])
        return int(status.split("VmHWM:")[1].split()[0])

    others = [partial(shell_loop, ["env", f"LD_PRELOAD={peer}"]) for peer in peers]
    bare, own, *theirs = in_turn(
        3 * bench.repeats, lambda: shell_loop([]), lambda: shell_loop(bench.monitored()), *others
    )
    if bench.recorded("files", "/data", "opens") != 100:
        sys.exit("the shell's children were not all counted")
    bench.show("a shell that runs `cat` 100 times, whole", own, "bare", bare, 1.5, "ms")
    for peer, whole in zip(peers, theirs, strict=True):
        bench.show("the same", own, name_of(peer), whole, None, "ms")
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
    bench.show("NetPIPE's 8-byte latency, whole", own, "bare", bare, 1.15)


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
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
