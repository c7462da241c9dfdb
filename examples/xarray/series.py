"""Prints the mean temperature at three places. It is the slow script of docs/guides/tutorial-xarray.md."""

import sys

import xarray

climate = xarray.open_dataset(sys.argv[1])
for lat, lon in ((141, 180), (130, 106), (56, 331)):
    series = climate["tas"][:, lat, lon].values
    print(f"{series.mean():.2f} K")
