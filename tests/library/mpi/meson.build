mpi_tests = executable('mpi_tests',
  'launch.cpp', 'bytes_test.cpp', 'jobs_test.cpp', 'applications_test.cpp', 'nodes_test.cpp',
  dependencies: [test_support, json, papi],
  kwargs: quickly)

appender = executable('appender', 'workloads/appender.c', kwargs: quickly)
foreach tag : ['ranks', 'containers']
  test('mpi ' + tag, mpi_tests, args: '[@0@]'.format(tag), depends: [product, appender], timeout: 600)
endforeach

merging_tests = executable('merging_tests', 'merging_test.cpp', objects: mpi_tests.extract_objects('launch.cpp'),
  dependencies: [test_support, reader], kwargs: quickly)
test('mpi merging', merging_tests, args: '[merging]', depends: command, timeout: 300)
test('mpi scale', merging_tests, args: '[scale]', depends: command, suite: 'full', timeout: 1800, priority: -2)

unknown_mpi = shared_library('unknown_mpi', 'workloads/unknown_mpi.c', dependencies: threads)
uses_unknown_mpi = executable('uses_unknown_mpi', 'workloads/uses_unknown_mpi.c', link_with: unknown_mpi)
mpi_tool = shared_module('tool', 'workloads/tool.c', dependencies: dependency('dl'))
test('mpi without a back end', mpi_tests, args: '[no_back_end]', timeout: 300, depends: [
  product, mpi_tool, uses_unknown_mpi,
  executable('probes', 'workloads/probes.c', dependencies: dependency('dl'))])

tested_mpis = {}
foreach name : ['mpich', 'openmpi']
  fortran = find_program('mpif90.' + name, required: false)
  if name not in mpi_libraries or not fortran.found()
    test('mpi ' + name, find_program('sh'), args: [skipped, name + ' is not installed'])
    continue
  endif

  # GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small.
  mpi = declare_dependency(dependencies: [mpi_libraries[name], threads], compile_args: [
    '-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX', meson.get_compiler('c').get_supported_arguments('-Wno-stringop-overflow')])
  workloads = [product, mpi_back_ends, mpi_tool]
  foreach program, file : {'messages': 'messages.c', 'collectives': 'collectives.c', 'job': 'job.c',
                           'c': 'language.c', 'cpp': 'language.cpp'}
    workloads += executable(program + '_' + name, 'workloads' / file, dependencies: mpi, kwargs: quickly)
  endforeach
  foreach binding : ['mpif_h', 'mpi', 'mpi_f08']
    workloads += custom_target(input: 'workloads/language.F90', output: binding + '_' + name,
      command: [fortran, '-w', '-DBINDING_' + binding, '@INPUT@', '-o', '@OUTPUT@'])
  endforeach
  mpi_flag = name == 'mpich' ? '-lmpich' : '-lmpi'
  foreach order, libraries : {'papi_first': ['-lpapi', mpi_flag], 'mpi_first': [mpi_flag, '-lpapi']}
    workloads += custom_target(input: 'workloads/with_papi.c', output: order + '_' + name, depends: papi_build,
      command: [find_program('mpicc.' + name), '@INPUT@', '-o', '@OUTPUT@', '-I' + papi_folder, '-L' + papi_folder,
                '-Wl,-rpath,' + papi_folder, '-Wl,--as-needed', libraries])
  endforeach

  hdf5 = dependency('hdf5-' + name, method: 'pkg-config', include_type: 'system', required: false)
  if name == 'openmpi' and hdf5.found()
    workloads += executable('hdf5_' + name, 'workloads/hdf5.c', dependencies: [hdf5, mpi], kwargs: quickly)
  endif

  tested_mpis += {name: {'dependency': mpi, 'workloads': workloads}}

  # A test is for both MPIs unless it has one's name as a tag. MPICH's ranks spin, so its tests run alone.
  not_other = name == 'mpich' ? '~[openmpi]' : '~[mpich]'
  foreach tag, suite : {'bytes': [], 'jobs': [], 'hosts': [], 'applications': 'full'}
    test('mpi @0@ @1@'.format(name, tag), mpi_tests, args: '[@0@]@1@'.format(tag, not_other),
      env: {'TESTED_MPI': name}, suite: suite, depends: workloads, is_parallel: name != 'mpich', timeout: 900)
  endforeach
endforeach
