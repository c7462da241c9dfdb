"""Reads the rows of a chunk that is larger than the chunk cache. Mended, the cache holds it."""

import sys

import h5py  # type: ignore[import]

mode, rows = sys.argv[1], int(sys.argv[2])
with h5py.File("input.h5", rdcc_nbytes=(64 if mode == "mended" else 1) << 20) as file:
    table = file["one_chunk"]
    print(sum(float(table[row].sum()) for row in range(rows)))
