faults = meson.project_source_root() / 'examples/faults'
shared_module('slow_disk', 'slow_disk.c')
executable('misleading', 'misleading.c', dependencies: threads)
foreach name : ['small_reads', 'small_writes', 'random_access', 'strided_access', 'rereading', 'metadata_storm',
                'failed_lookups', 'frequent_syncs', 'lock_waits', 'io_bound', 'probes']
  executable(name, faults / name + '.c', c_args: '-g')
endforeach

# These use Open MPI alone, since its ranks can share a core.
if 'openmpi' in mpi_libraries
  executable('delay', 'delay.c', dependencies: mpi_libraries['openmpi'])
  foreach name : ['one_rank_io', 'straggler', 'independent_mpiio', 'load_imbalance', 'late_sender', 'late_receiver',
                  'collective_wait']
    executable(name, faults / name + '.c', c_args: '-g', dependencies: mpi_libraries['openmpi'])
  endforeach
endif
