"""The cost of seeing what function replacement alone cannot: trapped calls, io_uring and mappings."""

import os
import sys
from pathlib import Path

from rounds import Bench, Command, in_turn, less, milliseconds, output_of

GO_READERS = Path(__file__).resolve().parents[1] / "tests/trap/busy.go"


def bench_go(bench: Bench) -> None:
    size = 500_000
    Path("input").write_bytes(bytes(offset % 251 for offset in range(size)))
    output_of(["env", "CGO_ENABLED=0", f"GOCACHE={os.getcwd()}/cache", "go", "build", "-o", "readers", GO_READERS])

    def trapped() -> float:
        taken = milliseconds([*bench.monitored("--trap"), "./readers"])
        if bench.recorded("files", "/input", "reads") != 8 * size:
            sys.exit("the reads of the Go program were not all counted")
        return taken

    own, bare = in_turn(bench.repeats, trapped, lambda: milliseconds(["./readers"]))
    bench.show("eight goroutines that only read, under `--trap`, whole", own, "bare", bare, 1.5, "ms")


def bench_trapping(bench: Bench) -> None:
    strace: Command = ["strace", "-f", "-c", "--seccomp-bpf", "-e", "trace=read", "-o", "/dev/null"]
    patched, trapped, theirs, bare = bench.in_turn(
        bench.own("read", "--trap"),
        bench.own("trapped", "--trap", "--patch=off"),
        bench.timed(lambda: strace + bench.calls("trapped")),
        bench.timed(lambda: bench.calls("read")),
    )
    bench.show("a patched `read`", less(patched.whole, bare.whole), "the allowance", [200] * bench.repeats, 1)
    bench.show("the same, whole", patched.whole, "strace", theirs.whole, 1 / 40)
    bench.show("a trapped `read`, whole", trapped.whole, "strace", theirs.whole, 1)
    own, bare = bench.in_turn(bench.own("untrapped", "--trap"), bench.timed(lambda: bench.calls("untrapped")))
    bench.show("a call that is not trapped, whole", own.whole, "bare", bare.whole, 1.25)
    bench_go(bench)


def bench_rings(bench: Bench) -> None:
    titles = {
        "ring_read": "a read through liburing, one at a time",
        "ring_reads": "the same, eight at a time",
        "ring_readv": "a vectored read, one at a time",
    }
    for case, title in titles.items():
        (own,) = bench.in_turn(bench.own(case))
        bench.show(title, own.added, "the allowance", [100] * bench.repeats, 1)


def bench_mappings(bench: Bench) -> None:
    for threads in (1, 2):
        (own,) = bench.in_turn(bench.own("munmap", threads=threads))
        title = "`mmap` and `munmap` of 64 KiB" + (", two threads" if threads > 1 else "")
        bench.show(title, own.added, "the allowance", [10_000] * bench.repeats, 1)
