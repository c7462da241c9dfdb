region_programs = [
  executable('list_events', 'list_events.cpp', dependencies: reader, kwargs: quickly),
  executable('states', 'workloads/states.c', include_directories: public_headers,
    dependencies: [threads, dependency('dl')], kwargs: quickly),
]
# The tests compile the other workloads themselves, since how they are compiled is what is being tested.
region_tests = {'env': python_harness, 'depends': [product, region_programs, examples], 'timeout': 600}
test('timer states', python, args: [files('states_test.py'), 'Recording', 'Building'], kwargs: region_tests)
test('openmp', python, args: files('openmp_test.py'), kwargs: region_tests)
if 'mpich' in mpi_libraries
  test('timer states with mpi', python, args: [files('states_test.py'), 'WithMpi'], is_parallel: false,
    kwargs: region_tests)
else
  test('timer states with mpi', find_program('sh'), args: [skipped, 'it needs MPICH'])
endif
