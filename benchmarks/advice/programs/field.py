"""Reads the start of a field. The last argument names how it is stored; mended, it reads a plain copy."""

import sys

import h5py  # type: ignore[import]

mode, count, stored = sys.argv[1], int(sys.argv[2]), sys.argv[3]
with h5py.File("input.h5") as file:
    print(file[f"{stored}_copy" if mode == "mended" else stored][:count].sum())
