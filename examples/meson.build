examples = [
  executable('count_reads', 'count_reads.c', dependencies: papi),
  executable('count_writes', 'count_writes.F90', dependencies: papi, fortran_args: '-Wno-unused-parameter'),
  executable('regions', 'regions.c', dependencies: papi),
  executable('states', 'states.c', include_directories: public_headers, dependencies: dependency('dl')),
]
