executable('write_trace', 'write_trace.cpp', dependencies: reader, include_directories: test_headers, kwargs: quickly)
executable('team', 'team.c', c_args: '-fopenmp', link_args: '-fopenmp', kwargs: quickly)
if 'openmpi' in mpi_for_workloads
  executable('ring', 'ring.c', include_directories: public_headers,
    dependencies: [mpi_for_workloads['openmpi'], dependency('dl')], kwargs: quickly)
endif
