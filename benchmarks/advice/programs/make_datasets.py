"""Writes the datasets that the other programs read."""

import h5py  # type: ignore[import]
import numpy

generator = numpy.random.default_rng(1)
with h5py.File("input.h5", "w") as file:
    maps = generator.random((200, 100, 200)).round(2)
    file.create_dataset("by_time", data=maps, chunks=(1, 100, 200), compression=1)
    file.create_dataset("by_place", data=maps, chunks=(200, 10, 10), compression=1)
    file.create_dataset("one_chunk", data=maps.reshape(-1, 2000)[:200], chunks=(200, 2000), compression=1)
    numbers = generator.integers(0, 1000, 40_000_000, dtype="i4")
    file.create_dataset("plain", data=numbers[:1_000_000])
    file.create_dataset("tiny", data=numbers[:2_000_000], chunks=(16,))
    file.create_dataset("tiny_copy", data=numbers[:2_000_000], chunks=(1 << 18,))
    file.create_dataset("packed", data=numbers, chunks=(1 << 20,), compression=1)
    file.create_dataset("packed_copy", data=numbers, chunks=(1 << 20,))
