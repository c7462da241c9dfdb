#!/usr/bin/env python3
"""Shows what a pool's workers read in each epoch. Run with: iogauge run -o results -- python3 epochs.py"""

import multiprocessing
from pathlib import Path

import iogauge


@iogauge.state("prepare")
def make_samples(count: int) -> list[Path]:
    samples = [Path(f"sample-{number}.bin") for number in range(count)]
    for sample in samples:
        sample.write_bytes(bytes(2**20))
    return samples


def load_sample(sample: Path) -> int:
    return len(sample.read_bytes())


if __name__ == "__main__":
    samples = make_samples(64)
    with multiprocessing.Pool(4) as pool:
        for _ in range(3):
            with iogauge.state("epoch", scope="job"):
                pool.map(load_sample, samples)
