"""Two common ways in which Python programs read their data. Usage: readers.py prepare|slices|loader"""

import multiprocessing
import random
import sys
from pathlib import Path

import h5py  # type: ignore[import]
import numpy as np

FRAMES, SIDE, SAMPLES, BATCH, EPOCHS, WORKERS = 2000, 128, 2000, 32, 3, 2


def prepare() -> None:
    frames = np.random.default_rng(1).random((FRAMES, SIDE, SIDE), dtype=np.float32)
    with h5py.File("frames.h5", "w") as file:
        file.create_dataset("frames", data=frames, chunks=(1, SIDE, SIDE))
    Path("samples").mkdir()
    for number in range(SAMPLES):
        np.save(f"samples/{number}.npy", frames[number % FRAMES])


def slices() -> None:
    """Reads frames of 64 KiB from one dataset, in a random order."""
    order = random.Random(1).choices(range(FRAMES), k=10 * FRAMES)
    with h5py.File("frames.h5") as file:
        frames = file["frames"]
        print(sum(frames[number].mean() for number in order))


def load_batch(numbers: list[int]) -> float:
    batch = np.stack([np.load(f"samples/{number}.npy") for number in numbers])
    return float(((batch - batch.mean()) / batch.std()).max())


def loader() -> None:
    """As in PyTorch's loader, each epoch forks workers, which read a file of 64 KiB for each sample."""
    for epoch in range(EPOCHS):
        order = random.Random(epoch).sample(range(SAMPLES), SAMPLES)
        with multiprocessing.get_context("fork").Pool(WORKERS) as workers:
            print(max(workers.imap(load_batch, (order[start : start + BATCH] for start in range(0, SAMPLES, BATCH)))))


{"prepare": prepare, "slices": slices, "loader": loader}[sys.argv[1]]()
