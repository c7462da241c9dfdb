"""Reads the time series of some places from maps that are chunked by time. Mended, from a copy chunked by place."""

import sys

import h5py  # type: ignore[import]

mode, places = sys.argv[1], int(sys.argv[2])
with h5py.File("input.h5") as file:
    maps = file["by_place" if mode == "mended" else "by_time"]
    print(sum(float(maps[:, place, place].sum()) for place in range(places)))
