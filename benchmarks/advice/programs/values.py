"""Reads a dataset value by value. Mended, it reads them all at once."""

import sys

import h5py  # type: ignore[import]

mode, count = sys.argv[1], int(sys.argv[2])
with h5py.File("input.h5") as file:
    dataset = file["plain"]
    values = dataset[:count] if mode == "mended" else dataset
    print(sum(int(values[index]) for index in range(count)))
