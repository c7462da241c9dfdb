# This folder builds what the tests need. pytest finds and runs the tests themselves, as README.md explains.

# Test code is built unoptimised, which compiles several times faster.
quickly = {'override_options': ['optimization=0', 'debug=false']}
# -fno-builtin keeps each call of a workload the one that was written.
as_written = ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fno-builtin']
test_headers = include_directories('.')

test_support = declare_dependency(
  link_with: static_library('test_support',
    'support/main.cpp', 'support/mpi_jobs.cpp', 'support/process.cpp', 'support/recorded.cpp',
    cpp_args: ['-DIOGAUGE_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
               '-DIOGAUGE_SOURCE_ROOT="@0@"'.format(meson.project_source_root())],
    dependencies: [catch2, json],
    kwargs: quickly),
  include_directories: test_headers,
  dependencies: [catch2, threads])

executable('slow_fs', 'support/slow_fs.c', c_args: '-Wno-unused-parameter',
  dependencies: [dependency('fuse3', include_type: 'system'), threads])

# GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small.
mpi_for_workloads = {}
foreach name, library : mpi_libraries
  mpi_for_workloads += {name: declare_dependency(dependencies: [library, threads], compile_args: [
    '-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX', meson.get_compiler('c').get_supported_arguments('-Wno-stringop-overflow')])}
endforeach

# A folder whose Catch2 tests need more than the command's code adds the arguments of their executable here.
catch2_settings = {}

find_here = [find_program('find'), meson.current_source_dir(), '-mindepth', '2', '-name']
fs = import('fs')
foreach file : run_command(find_here, 'meson.build', '-printf', '%P\n', check: true).stdout().split()
  subdir(fs.parent(file))
endforeach

# The Catch2 tests of a folder become one program. Those of core/model are in core_model_tests.
catch2_sources = {}
foreach file : run_command(find_here, '*_test.cpp', '-printf', '%P\n', check: true).stdout().split()
  catch2_sources += {fs.parent(file): catch2_sources.get(fs.parent(file), []) + file}
endforeach
foreach folder, sources : catch2_sources
  executable(folder.underscorify() + '_tests', sources,
    kwargs: quickly + {'dependencies': [test_support, reader]} + catch2_settings.get(folder, {}))
endforeach

# The distribution's own Python is the one that has its pytest.
test('all', find_program('/usr/bin/python3', 'python3'), args: ['-m', 'pytest', '-n', 'auto'],
  workdir: meson.project_source_root(), env: {'IOGAUGE_BUILD_DIR': meson.project_build_root()}, timeout: 0,
  verbose: true)
