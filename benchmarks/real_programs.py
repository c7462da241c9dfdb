"""What whole programs lose."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from rounds import Bench, Command, in_turn, less, milliseconds, name_of, output_of

HERE = Path(__file__).resolve().parent


def bench_programs(bench: Bench, peers: list[Path]) -> None:
    """As a site runs them: preloaded, and recording in the node's memory."""
    Path("small").mkdir()
    for number in range(5000):
        Path(f"small/{number}").write_bytes(bytes(1000))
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

    python: Command = ["/usr/bin/python3", HERE / "readers.py"]
    output_of([*python, "prepare"])
    programs: dict[str, tuple[Command, float | None]] = {
        "`tar` of 5,000 small files": (["tar", "cf", "result", "small"], 1.1),
        "Python's start-up": (["/usr/bin/python3", "-c", "pass"], None),
        "an h5py reader": ([*python, "slices"], 1.02),
        "a Python data loader": ([*python, "loader"], 1.02),
        "LAMMPS's melt example": (["lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"], 1.02),
    }
    for name, (program, target) in programs.items():
        if not shutil.which(program[0]):
            print(f"{program[0]} is not installed, so it was NOT measured.", file=sys.stderr)
            continue
        own, bare = in_turn(3 * bench.repeats, partial(at_site, program), partial(plainly, program))
        bench.show(f"{name}, whole", own, "bare", bare, target, "ms")
