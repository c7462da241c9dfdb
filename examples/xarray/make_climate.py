"""Writes four years of daily maps of temperature, with one chunk for each day, as a model does."""

import numpy
import xarray

values = numpy.random.default_rng(1).normal(288, 5, (1460, 180, 360)).round(1).astype("float32")
climate = xarray.Dataset({"tas": (("time", "lat", "lon"), values)})
climate.to_netcdf("climate.nc", encoding={"tas": {"chunksizes": (1, 180, 360), "zlib": True, "complevel": 1}})
