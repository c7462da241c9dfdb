# The front is part of libiogauge.so.
mpi_front_sources = files('engage.cpp')
