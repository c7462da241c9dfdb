includes = [include_directories('.', '../events'), public_headers]

# The command and the library find each other by relative paths, so that a prefix can be moved.
path_between = [python, '-c', 'import os, sys; print(os.path.relpath(sys.argv[2], sys.argv[1]), end="")']
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
libdir_from_bindir = run_command(path_between, bindir, libdir, check: true).stdout()
bindir_from_libdir = run_command(path_between, libdir, bindir, check: true).stdout()

# For all code that is loaded into the measured program. With exceptions, any destructor would need libstdc++.
# So would the checks in string_view, unless they are optimised away.
optimised = get_option('optimization') in ['plain', '0', 'g'] ? ['-O2'] : []
in_process = {
  'cpp_args': optimised + ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE', '-U_GLIBCXX_ASSERTIONS', '-fno-threadsafe-statics',
               '-fasynchronous-unwind-tables', '-fno-strict-aliasing', '-fno-plt', '-fdata-sections',
               '-fno-stack-protector', host_machine.cpu_family() == 'aarch64' ? ['-mno-outline-atomics'] : [],
               '-DIOGAUGE_BINDIR_FROM_LIBDIR="@0@"'.format(bindir_from_libdir)],
  'override_options': ['cpp_eh=none', 'cpp_rtti=false', 'b_sanitize=none', 'b_lundef=false'],
  'gnu_symbol_visibility': 'inlineshidden',
  'include_directories': includes,
  'sources': generated_lists,
}

# That code links no C library, and so is tied to none and to no version of one. See library/loader/libc.hpp.
without_libc = ['-nostdlib', '-lgcc']

# Each folder adds to these.
model_sources = []      # for the library, the command and the tests of the model
core_sources = []       # for both sources of calls
library_sources = []    # for libiogauge.so alone
modules = []            # what libiogauge.so loads on demand
reader_sources = []     # for reading and reporting
reader_dependencies = [threads]
view_list = []
tracer_sources = []
tracer_dependencies = []
command_sources = []
command_dependencies = []
optional_parts = {}     # whether each is in, by name
foreach folder : ['core/base', 'core/model', 'core/recording', 'library/loader', 'library/runtime', 'library/intercept',
                  'library/stacks', 'library/control']
  subdir(folder)
endforeach

core = static_library('core', model_sources, core_sources, kwargs: in_process)

is_x86 = host_machine.cpu_family() == 'x86_64'
exports = is_x86 ? 'library/exports.map' : 'library/exports_unversioned.map'
linker_scripts = ['-Wl,--version-script=' + meson.current_source_dir() / exports,
                  '-Wl,-T,' + meson.current_source_dir() / 'library/writable_versions.ld']

# Every process pays for each mapping and each page that it touches. Sorting brings the small variables together.
quick_to_load = meson.get_compiler('c').get_supported_link_arguments('-Wl,-z,noseparate-code',
                                                                     '-Wl,--sort-section=alignment')

iogauge_library = shared_library('iogauge', generated_wrappers, library_sources,
  link_with: core,
  dependencies: libunwind.partial_dependency(compile_args: true, includes: true),
  link_language: 'c',
  # Calls keep arriving after dlclose, and a lazy binding would need the loader inside a wrapper.
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,--hash-style=gnu', linker_scripts, quick_to_load, without_libc],
  link_depends: [exports, 'library/writable_versions.ld'],
  install: true,
  kwargs: in_process)

# The library under each name that the loader can give to ${PLATFORM}, so that one LD_PRELOAD also serves 32-bit
# programs, which get an empty library. The empty name is for a shell that has expanded the variable.
has_platform_names = is_x86 and meson.get_compiler('c').links('void unused(void) {}', name: 'an empty 32-bit library',
                                                              args: ['-m32', '-shared', '-nostdlib'])
if has_platform_names
  modules += custom_target(output: 'libiogauge.so-i686', install: true, install_dir: get_option('libdir'),
    command: [meson.get_compiler('c').cmd_array(), '-m32', '-shared', '-nostdlib', '-Wl,-z,noexecstack', '-xc',
              '/dev/null', '-o', '@OUTPUT@'])
  foreach platform, target : {'': '', 'x86_64': '', 'haswell': '', 'xeon_phi': '', 'i586': '-i686'}
    modules += custom_target(output: 'libiogauge.so-' + platform, depends: [iogauge_library, modules[0]],
      command: ['ln', '-sf', 'libiogauge.so' + target, '@OUTPUT@'], build_by_default: true)
    install_symlink('libiogauge.so-' + platform, pointing_to: 'libiogauge.so' + target, install_dir: get_option('libdir'))
  endforeach
endif

if not get_option('command')
  subdir_done()
endif

reader_dependencies += [fmt, json]
foreach folder : ['trap', 'command/load', 'command/analysis', 'command/formats', 'command/views', 'command/output',
                  'command/launch', 'command/cluster', 'command/jobs', 'command/cli', 'slurm']
  subdir(folder)
endforeach

configure_file(output: 'generated_views.hpp', configuration: {'IOGAUGE_VIEWS(VIEW)': ' '.join(view_list)})

common_headers = 'command/precompiled/common.hpp'
reader = declare_dependency(
  link_with: [static_library('reader', reader_sources, dependencies: reader_dependencies,
                             cpp_pch: common_headers, include_directories: includes), core],
  dependencies: reader_dependencies,
  include_directories: includes)

# `ninja reference` rewrites the pages that describe the views' columns.
write_reference = executable('write_reference', 'command/output/write_reference.cpp', dependencies: reader,
  override_options: ['optimization=0'], build_by_default: testing.allowed())
run_target('reference', command: ['sh', '-c', 'for page in columns.md report.schema.json; do "$0" $page > "$1/$page"; done',
  write_reference, meson.project_source_root() / 'docs/reference'])

parts_in = []
parts_out = []
foreach name, is_in : optional_parts
  parts_in += is_in ? [name] : []
  parts_out += is_in ? [] : [name]
endforeach
parts = configuration_data()
parts.set_quoted('IOGAUGE_PARTS', 'with: @0@; without: @1@'.format(
  parts_in.length() > 0 ? ', '.join(parts_in) : 'none', parts_out.length() > 0 ? ', '.join(parts_out) : 'none'))
configure_file(output: 'generated_parts.hpp', configuration: parts)

command_settings = {
  'cpp_args': ['-DIOGAUGE_VERSION="@0@"'.format(meson.project_version()),
               '-DIOGAUGE_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir)],
  'dependencies': [reader, cli11, seccomp, tracer_dependencies, command_dependencies],
}
# CLI11 takes ten seconds to compile in each file that includes it, so these files are compiled as one.
cli = static_library('cli', cli_sources, override_options: ['unity=on', 'unity_size=100'], kwargs: command_settings)
command = executable('iogauge', tracer_sources, command_sources,
  link_whole: cli,
  cpp_pch: common_headers,
  install: true,
  kwargs: command_settings)
