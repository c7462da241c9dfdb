# Plain names, so that every monitor's wrappers are reached.
plain_names = ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE']
shared_library('floor', 'floor.c', c_args: plain_names)
executable('calls', 'calls.c', c_args: plain_names, dependencies: threads)
executable('ring_calls', 'calls.c', c_args: plain_names + ['-DWITH_LIBURING'], dependencies: [liburing, threads])
executable('papi_calls', 'calls.c', c_args: plain_names + ['-DWITH_PAPI'], dependencies: [papi, threads])

benchmarked_mpi = dependency('ompi-c', required: false, include_type: 'system')
if benchmarked_mpi.found()
  executable('mpi_calls', 'mpi_calls.c', dependencies: benchmarked_mpi)
endif

benchmarked_hdf5 = dependency('hdf5-serial', required: false, include_type: 'system')
if benchmarked_hdf5.found()
  executable('dataset_calls', 'dataset_calls.c', dependencies: benchmarked_hdf5)
endif
