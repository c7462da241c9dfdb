catch2_settings += {'library/mpi': {'dependencies': [test_support, papi]}}

executable('uses_unknown_mpi', 'workloads/uses_unknown_mpi.c',
  link_with: shared_library('unknown_mpi', 'workloads/unknown_mpi.c', dependencies: threads))
shared_module('tool', 'workloads/tool.c', dependencies: dependency('dl'))
executable('probes', 'workloads/probes.c', dependencies: dependency('dl'))

foreach name, mpi : mpi_for_workloads
  foreach program, file : {'messages': 'messages.c', 'collectives': 'collectives.c', 'job': 'job.c',
                           'phases': 'phases.c', 'c': 'language.c', 'cpp': 'language.cpp'}
    executable(program + '_' + name, 'workloads' / file, dependencies: mpi, kwargs: quickly)
  endforeach
  foreach binding : ['mpif_h', 'mpi', 'mpi_f08']
    custom_target(input: 'workloads/language.F90', output: binding + '_' + name, build_by_default: true,
      command: [find_program('mpif90.' + name), '-w', '-DBINDING_' + binding, '@INPUT@', '-o', '@OUTPUT@'])
  endforeach
  mpi_flag = name == 'mpich' ? '-lmpich' : '-lmpi'
  foreach order, libraries : {'papi_first': ['-lpapi', mpi_flag], 'mpi_first': [mpi_flag, '-lpapi']}
    custom_target(input: 'workloads/with_papi.c', output: order + '_' + name, depends: papi_build,
      build_by_default: true,
      command: [find_program('mpicc.' + name), '@INPUT@', '-o', '@OUTPUT@', '-I' + papi_folder, '-L' + papi_folder,
                '-Wl,-rpath,' + papi_folder, '-Wl,--as-needed', libraries])
  endforeach

  hdf5 = dependency('hdf5-' + name, method: 'pkg-config', include_type: 'system', required: false)
  if name == 'openmpi' and hdf5.found()
    executable('hdf5_' + name, 'workloads/hdf5.c', dependencies: [hdf5, mpi], kwargs: quickly)
  endif
endforeach
