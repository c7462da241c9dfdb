"""What a read or a write costs in each pattern of real jobs. The targets hold for the worst one."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median_high

from rounds import Bench, Series, median_round, name_of, ratio_of

TITLES = {
    "read": "`read` of 1 byte",
    "varied_read": "`read` of 1 to 512 bytes",
    "pread": "`pread` of 4 KiB at random",
    "write": "`write` of 1 byte",
    "varied_write": "`write` of 1 to 512 bytes",
    "pwrite": "`pwrite` of 4 KiB at random",
}
PATTERNS = [
    *((title, case, 1) for case, title in TITLES.items()),
    *((f"{title}, two threads", case, 2) for case, title in TITLES.items()),
    ("`read` of 1 to 512 bytes, round 64 files", "round_read", 1),
    ("`write` of 1 to 512 bytes, round 64 files", "round_write", 1),
]
FLOOR = "the floor"
TARGETS = {"count": 1.2, "time": 2, "log": 3}  # by level, as multiples of the floor
SHARE_OF_PEER = 1 / 6


@dataclass
class Measured:
    title: str
    added: dict[str, Series]  # by contestant

    def ratio(self, level: str, against: str) -> float:
        return ratio_of(*median_round(self.added[level], self.added[against]))


def measure(bench: Bench, peers: list[Path], title: str, case: str, threads: int) -> Measured:
    runs = {FLOOR: bench.floor(case, threads)}
    runs |= {level: bench.own(case, "--level", level, threads=threads) for level in TARGETS}
    runs |= {name_of(peer): bench.preloaded(peer, case, threads) for peer in peers}
    timings = bench.in_turn(*runs.values())
    return Measured(title, {name: timing.added for name, timing in zip(runs, timings, strict=True)})


def table_of(patterns: list[Measured]) -> str:
    names = list(patterns[0].added)
    rows = [["Pattern", *names], ["---", *["--:"] * len(names)]]
    for pattern in patterns:
        medians = (median_high(series) for series in pattern.added.values())
        rows.append([pattern.title, *(f"{median:,.0f}" for median in medians)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def bench_transfers(bench: Bench, appio: Path, peers: list[Path]) -> None:
    patterns = [measure(bench, peers, *pattern) for pattern in PATTERNS]
    comparisons = [(level, FLOOR, target) for level, target in TARGETS.items()]
    for level, against, target in [*comparisons, *(("time", name_of(peer), SHARE_OF_PEER) for peer in peers)]:
        _, worst = max((pattern.ratio(level, against), index) for index, pattern in enumerate(patterns))
        title, added = patterns[worst].title, patterns[worst].added
        bench.show(f"the worst pattern at level {level}: {title}", added[level], against, added[against], target)
    for case in ("read", "write"):
        own, theirs = bench.in_turn(bench.own(case), bench.with_papi(appio, "appio", case))
        bench.show(TITLES[case], own.added, "appio", theirs.added, 0.1)
    bench.further_tables.append(table_of(patterns))
