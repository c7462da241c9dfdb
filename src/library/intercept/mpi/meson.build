mpi_generated = custom_target('mpi_wrappers',
  output: ['generated_mpi_wrappers.cpp', 'generated_mpi_symbols.inc'],
  command: [python, '-B', files('../../../../events/generate_mpi.py'), '@OUTPUT@'],
  depend_files: [table_reader, files('../../../../events/mpi.tsv')])

# The wrappers are part of libiogauge.so.
library_sources += [mpi_generated, files(
  'arguments.cpp', 'call.cpp', 'communicators.cpp', 'completions.cpp', 'files.cpp', 'history.cpp',
  'library.cpp', 'lifetime.cpp', 'requests.cpp', 'transfers.cpp')]

# Each MPI that was found, by the name of its option.
mpi_libraries = {}
mpi_back_ends = []
foreach name, package : {'mpich': 'mpich', 'openmpi': 'ompi-c'}
  mpi = dependency(package, method: 'pkg-config', include_type: 'system', required: get_option(name))
  optional_parts += {name: mpi.found()}
  if mpi.found()
    mpi_libraries += {name: mpi}
    # MPICH's handles are constants, so its back end needs no library and serves every MPI with that interface.
    # Open MPI's are addresses, which only the loader can make equal to the program's.
    mpi_back_ends += shared_module(name, 'back_end.cpp', c_strings,
      name_prefix: '',
      dependencies: [mpi.partial_dependency(compile_args: true, includes: true, link_args: name == 'openmpi'),
                     declare_dependency(compile_args: ['-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX'])],
      link_language: 'c',
      link_args: without_libc,
      install: true,
      install_dir: get_option('libdir') / 'iogauge',
      kwargs: in_process)
  endif
endforeach
