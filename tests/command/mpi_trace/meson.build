mpi_trace_tests = executable('mpi_trace_tests', 'jobs_test.cpp', 'written_test.cpp', 'walk.cpp',
  objects: mpi_tests.extract_objects('launch.cpp'), dependencies: [test_support, reader], kwargs: quickly)

test('mpi trace written', mpi_trace_tests, args: '[written]', timeout: 300)
foreach tag : ['fuzz', 'many_calls', 'many_messages', 'many_ranks']
  test('mpi trace ' + tag, mpi_trace_tests, args: '[@0@]'.format(tag), suite: 'full', timeout: 1800,
    priority: -2)
endforeach
test('mpi trace without a back end', mpi_trace_tests, args: '[no_back_end]', depends: [product, uses_unknown_mpi],
  timeout: 300)

foreach name, mpi : tested_mpis
  planted = executable('planted_' + name, 'workloads/planted.c', dependencies: mpi['dependency'], kwargs: quickly)
  not_other = name == 'mpich' ? '' : '~[mpich]'
  foreach tag, suite : {'jobs': [], 'more_jobs': 'full'}
    test('mpi trace @0@ @1@'.format(name, tag), mpi_trace_tests, args: '[@0@]@1@'.format(tag, not_other),
      env: {'TESTED_MPI': name}, suite: suite, depends: [planted, mpi['workloads'], mpe_libraries[name]],
      is_parallel: name != 'mpich', timeout: 900)
  endforeach
endforeach
