faults = meson.project_source_root() / 'examples/faults'
findings_programs = [
  shared_module('slow_disk', 'slow_disk.c'),
  executable('misleading', 'misleading.c', dependencies: threads)]
foreach name : ['small_reads', 'small_writes', 'random_access', 'strided_access', 'rereading', 'metadata_storm',
                'failed_lookups', 'frequent_syncs', 'probes']
  findings_programs += executable(name, faults / name + '.c', c_args: '-g')
endforeach

findings_groups = ['Serial', 'Samples']
# Open MPI alone, since its ranks can share a core.
if 'openmpi' in mpi_libraries
  findings_groups += ['Parallel']
  findings_programs += executable('delay', 'delay.c', dependencies: mpi_libraries['openmpi'])
  foreach name : ['one_rank_io', 'straggler', 'independent_mpiio', 'load_imbalance', 'late_sender', 'late_receiver',
                  'collective_wait']
    findings_programs += executable(name, faults / name + '.c', c_args: '-g', dependencies: mpi_libraries['openmpi'])
  endforeach
else
  test('findings-Parallel', find_program('sh'), args: [skipped, 'openmpi is not installed'])
endif
foreach group : findings_groups
  test('findings-' + group, python, args: [files('findings_test.py'), group], env: python_harness,
    depends: [product, findings_programs], timeout: 600)
endforeach

rules_tests = executable('rules_tests', 'rules_test.cpp', dependencies: [test_support, reader], kwargs: quickly)
test('findings-rules', rules_tests)
