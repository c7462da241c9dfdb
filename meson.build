project('iogauge', 'c', 'cpp',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib',
                    'prefix=/opt/iogauge', 'pkgconfig.relocatable=true'])

# Meson accepts cpp_std=c++20 from compilers that have only a draft of it, and the build would then fail far from here.
cpp = meson.get_compiler('cpp')
compiler_advice = ('iogauge needs GCC 11 or later, or Clang 14 or later with the C++ library of such a GCC. ' +
                   'Name one in CC and CXX; on RHEL 8, enable gcc-toolset-11 or a later one.')
if cpp.version().version_compare('<' + {'gcc': '11', 'clang': '14'}.get(cpp.get_id(), '0'))
  error('@0@ @1@ is too old. @2@'.format(cpp.get_id(), cpp.version(), compiler_advice))
endif
if not cpp.compiles('''
    #include <version>
    #if !(__cpp_constinit && __cpp_lib_bit_cast && __cpp_lib_ranges && __cpp_lib_span && __cpp_lib_to_chars)
    #error
    #endif''', args: '-std=c++20', name: 'C++20 and its library')
  error('@0@ @1@ or its C++ library lacks parts of C++20. @2@'.format(cpp.get_id(), cpp.version(), compiler_advice))
endif

# The python3 of RHEL 8 and 9 is too old, and newer ones are installed beside it under their own names.
foreach name : ['python3', 'python3.12', 'python3.11', 'python3.10']
  python = find_program(name, version: '>=3.10', required: false)
  if python.found()
    break
  endif
endforeach
if not python.found()
  error('building iogauge needs Python 3.10 or later; on RHEL 8 and 9, install python3.11')
endif
threads = dependency('threads')
if get_option('command')
  fmt = dependency('fmt', include_type: 'system')
  cli11 = dependency('CLI11', include_type: 'system')
  json = dependency('nlohmann_json', include_type: 'system')
  seccomp = dependency('libseccomp', include_type: 'system')
  if not cpp.has_header('utf8cpp/utf8.h')
    cpp.has_header('utf8.h', required: true)
  endif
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
