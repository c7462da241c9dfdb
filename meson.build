project('iogauge', 'c', 'cpp',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib',
                    'prefix=/opt/iogauge', 'pkgconfig.relocatable=true'])

python = find_program('python3')
threads = dependency('threads')
if get_option('command')
  fmt = dependency('fmt', include_type: 'system')
  cli11 = dependency('CLI11', include_type: 'system')
  json = dependency('nlohmann_json', include_type: 'system')
  seccomp = dependency('libseccomp', include_type: 'system')
  meson.get_compiler('cpp').has_header('utf8cpp/utf8.h', required: true)
endif
compat_libraries = get_option('compat').require(get_option('command'),
  error_message: 'the stand-ins for MPE and tlog share code with the command')
testing = get_option('tests').require(compat_libraries.allowed() and get_option('papi'),
  error_message: 'the tests need the command, PAPI and the stand-ins')
catch2 = dependency('catch2', include_type: 'system', required: testing)

public_headers = include_directories('include')
install_subdir('include/iogauge', install_dir: get_option('includedir'))

subdir('events')
subdir('src')
if get_option('papi')
  subdir('component')
endif
if get_option('command')
  subdir('packaging')
endif
subdir('python')
if compat_libraries.allowed()
  subdir('src/compat')
endif
if catch2.found()
  add_languages('fortran', native: false)
  subdir('examples')
  subdir('tests')
  subdir('benchmarks')
elif get_option('fuzzers')
  subdir('tests/command/sanitized')
endif

# Programs link libpapi, not libiogauge.so: its MPI wrappers would make the linker drop their real MPI as unneeded.
import('pkgconfig').generate(name: 'iogauge', description: 'Counts what a program\'s I/O and MPI calls did and cost',
  requires: get_option('papi') ? 'papi' : [])
meson.add_devenv(environment({'PATH': meson.current_build_dir() / 'component'}, method: 'prepend'))
