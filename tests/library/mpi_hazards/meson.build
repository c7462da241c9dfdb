# In an executable, the linker would settle some of the weak references itself.
weak = {'link_with': shared_library('weak', 'workloads/weak.c'), 'link_args': '-Wl,--no-as-needed'}
executable('weak', 'workloads/weak_main.c', kwargs: weak)
executable('weak_with_papi', 'workloads/weak_main.c', dependencies: papi, kwargs: weak)
executable('host', 'workloads/host.c', dependencies: dependency('dl'))
shared_module('plugin_stub', 'workloads/plugin.c', c_args: '-DWITH_STUB',
  link_with: shared_library('stub', 'workloads/stub.c'))

foreach name, mpi : mpi_libraries
  shared_module('plugin_' + name, 'workloads/plugin.c', dependencies: mpi)
  executable('weak_' + name, 'workloads/weak_main.c', dependencies: mpi, kwargs: weak)
  executable('papi_first_' + name, 'workloads/set_up_early.c', dependencies: [papi, mpi])
  executable('mpi_first_' + name, 'workloads/set_up_early.c', dependencies: [mpi, papi])
  executable('recognition_' + name, 'workloads/recognition.c', dependencies: mpi_for_workloads[name], kwargs: quickly)
  executable('requests_' + name, 'workloads/requests.c', dependencies: mpi_for_workloads[name], kwargs: quickly)
endforeach
