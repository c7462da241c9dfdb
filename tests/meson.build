# Test code is built unoptimised, which compiles several times faster.
quickly = {'override_options': ['optimization=0', 'debug=false']}

test_support = declare_dependency(
  link_with: static_library('test_support', 'support/main.cpp', 'support/process.cpp', 'support/recorded.cpp',
    cpp_args: ['-DIOGAUGE_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
               '-DIOGAUGE_SOURCE_ROOT="@0@"'.format(meson.project_source_root())],
    dependencies: catch2,
    kwargs: quickly),
  include_directories: include_directories('.'),
  dependencies: [catch2, threads])

python_harness = {'IOGAUGE_BUILD_ROOT': meson.project_build_root(), 'PYTHONPATH': meson.current_source_dir() / 'support',
                  'PYTHONDONTWRITEBYTECODE': '1'}

# In the place of a test that this build cannot run. The reason follows.
skipped = ['-c', 'echo "SKIPPED: $0" >&2; exit 77']

product = [command, iogauge_library, papi_build, mpi_back_ends, modules]

# Tests start in this order. The longest have a negative priority: the others are then spared their load, and no test
# that must run alone leaves a core idle while it waits for them.
subdir('model')
subdir('papi')
subdir('run')
subdir('report')
subdir('trap')
subdir('mpi')
subdir('mpi_hazards')
subdir('trace')
subdir('site')
subdir('hardening')
subdir('harm')
subdir('differential')
subdir('shipping')
subdir('mpi_trace')
subdir('stacks')
subdir('regions')
subdir('viewers')
subdir('clog2')
subdir('tlog')
subdir('darshan')
subdir('findings')
subdir('html')
subdir('sanitized')
