mpi_generated = custom_target('mpi_wrappers',
  output: ['generated_mpi_wrappers.cpp', 'generated_mpi_symbols.inc'],
  command: [python, '-B', files('../../../../events/generate_mpi.py'), '@OUTPUT@'],
  depend_files: [table_reader, files('../../../../events/mpi.tsv')])

# The wrappers are part of libiogauge.so.
library_sources += [mpi_generated, files(
  'arguments.cpp', 'call.cpp', 'callbacks.cpp', 'communicators.cpp', 'completions.cpp', 'files.cpp',
  'history.cpp', 'library.cpp', 'lifetime.cpp', 'pcontrol.cpp', 'requests.cpp', 'transfers.cpp')]

# Each MPI that was found, by the name of its option.
mpi_libraries = {}
back_end_headers = {'mpi_abi': declare_dependency(compile_args: '-DIOGAUGE_STANDARD_ABI')}
foreach name, package : {'mpich': 'mpich', 'openmpi': 'ompi-c'}
  mpi = dependency(package, method: 'pkg-config', include_type: 'system', required: get_option(name))
  optional_parts += {name: mpi.found()}
  if mpi.found()
    mpi_libraries += {name: mpi}
    back_end_headers += {name: mpi.partial_dependency(compile_args: true, includes: true)}
  endif
endforeach

# A site's own MPI takes the place of the one that it derives from.
if get_option('mpi_headers') != ''
  site_folder = meson.project_source_root() / get_option('mpi_headers')
  if not import('fs').is_file(site_folder / 'mpi.h')
    error('-Dmpi_headers must name the folder that holds mpi.h, which @0@ does not'.format(site_folder))
  endif
  site_headers = declare_dependency(compile_args: '-isystem' + site_folder)
  site_family = ''
  foreach name, macro : {'mpich': 'MPICH_NAME', 'openmpi': 'OPEN_MPI'}
    if meson.get_compiler('c').get_define(macro, prefix: '#include <mpi.h>', dependencies: site_headers) != ''
      site_family = name
    endif
  endforeach
  if site_family == ''
    error('the MPI in @0@ derives from neither MPICH nor Open MPI, so no back end can be built for it'.format(site_folder))
  endif
  optional_parts += {site_family: true}
  back_end_headers += {site_family: site_headers}
endif

# A back end links no MPI, and so serves every library that has its binary interface.
mpi_back_ends = []
foreach name, headers : back_end_headers
  mpi_back_ends += shared_module(name, 'back_end.cpp', c_strings,
    name_prefix: '',
    dependencies: [headers, declare_dependency(compile_args: ['-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX'])],
    link_language: 'c',
    link_args: without_libc,
    install: true,
    install_dir: get_option('libdir') / 'iogauge',
    install_tag: 'mpi',
    kwargs: in_process)
endforeach
alias_target('back_ends', mpi_back_ends)
