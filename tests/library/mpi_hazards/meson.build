mpi_hazards = executable('mpi_hazards', 'hazards_test.cpp',
  objects: mpi_tests.extract_objects('launch.cpp'),
  dependencies: test_support,
  kwargs: quickly)

dl = dependency('dl')
# In an executable, the linker would settle some of the weak references itself.
weak_library = shared_library('weak', 'workloads/weak.c')
weak = {'link_with': weak_library, 'link_args': '-Wl,--no-as-needed'}
test('mpi hazards without an MPI', mpi_hazards, args: '[no_mpi]', timeout: 300, depends: [
  product,
  executable('weak', 'workloads/weak_main.c', kwargs: weak),
  executable('weak_with_papi', 'workloads/weak_main.c', dependencies: papi, kwargs: weak)])

workloads = [
  product,
  executable('host', 'workloads/host.c', dependencies: dl),
  shared_module('plugin_stub', 'workloads/plugin.c', c_args: '-DWITH_STUB',
    link_with: shared_library('stub', 'workloads/stub.c'))]
foreach name, mpi : mpi_libraries
  workloads += [
    shared_module('plugin_' + name, 'workloads/plugin.c', dependencies: mpi),
    executable('weak_' + name, 'workloads/weak_main.c', dependencies: mpi, kwargs: weak),
    executable('papi_first_' + name, 'workloads/set_up_early.c', dependencies: [papi, mpi]),
    executable('mpi_first_' + name, 'workloads/set_up_early.c', dependencies: [mpi, papi]),
    # GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small.
    executable('requests_' + name, 'workloads/requests.c', dependencies: mpi, kwargs: quickly,
      c_args: meson.get_compiler('c').get_supported_arguments('-Wno-stringop-overflow'))]
endforeach

foreach name, other : {'mpich': 'openmpi', 'openmpi': 'mpich'}
  if name in mpi_libraries
    tags = '[each_mpi]~[@0@]'.format(other) + (other in mpi_libraries ? ',[both_mpis]' : '')
    test('mpi hazards ' + name, mpi_hazards, args: tags,
      env: {'TESTED_MPI': name}, depends: workloads, is_parallel: name != 'mpich', timeout: 600)
  endif
endforeach
