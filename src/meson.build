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
               '-fno-stack-protector', meson.get_compiler('cpp').get_supported_arguments('-mno-outline-atomics'),
               '-DIOGAUGE_BINDIR_FROM_LIBDIR="@0@"'.format(bindir_from_libdir)],
  'override_options': ['cpp_eh=none', 'cpp_rtti=false', 'b_sanitize=none', 'b_lundef=false'],
  'gnu_symbol_visibility': 'inlineshidden',
  'include_directories': includes,
}

# That code links no C library, and so is tied to none and to no version of one. See base/libc.hpp.
without_libc = ['-nostdlib', '-lgcc']
c_strings = files('base/c_strings.cpp')

model_sources = files(
  'base/arena.cpp', 'base/clock.cpp', 'base/job_place.cpp', 'base/memory_limits.cpp', 'base/preload.cpp',
  'base/proc.cpp', 'base/site.cpp', 'base/text.cpp',
  'model/event.cpp', 'model/file_counters.cpp', 'model/totals.cpp',
  'recording/budget.cpp', 'recording/store.cpp')

# Each folder below adds to these.
core_sources = []       # for both sources of calls
library_sources = []    # for libiogauge.so alone
modules = []            # what libiogauge.so loads on demand
reader_sources = []     # for reading and reporting
reader_dependencies = [threads]
tracer_sources = []
tracer_dependencies = []
optional_parts = {}     # whether each is in, by name
foreach folder : ['intercept/mpi', 'intercept/regions', 'stacks']
  subdir(folder)
endforeach

core = static_library('core', generated_lists, model_sources, core_sources,
  'runtime/descriptor_table.cpp', 'runtime/file_table.cpp', 'runtime/history.cpp', 'runtime/inspector.cpp',
  'runtime/metadata.cpp', 'runtime/process.cpp', 'runtime/process_descriptors.cpp', 'runtime/process_names.cpp',
  'runtime/requests.cpp', 'runtime/system_calls.cpp', 'runtime/thread.cpp', 'runtime/trace.cpp',
  'runtime/transfers.cpp',
  kwargs: in_process)

is_x86 = host_machine.cpu_family() == 'x86_64'
exports = is_x86 ? 'exports.map' : 'exports_unversioned.map'
linker_scripts = ['-Wl,--version-script=' + meson.current_source_dir() / exports,
                  '-Wl,-T,' + meson.current_source_dir() / 'writable_versions.ld']

# Every process pays for each mapping and each page that it touches. Sorting brings the small variables together.
quick_to_load = meson.get_compiler('c').get_supported_link_arguments('-Wl,-z,noseparate-code',
                                                                     '-Wl,--sort-section=alignment')

iogauge_library = shared_library('iogauge', generated_lists, generated_wrappers, library_sources,
  c_strings, 'base/libc.cpp', 'base/loaded_object.cpp', 'base/loader.cpp',
  'runtime/monitor.cpp', 'runtime/settings.cpp', 'runtime/streams.cpp',
  'intercept/async.cpp', 'intercept/child_environment.cpp', 'intercept/descriptors.cpp', 'intercept/locked_memory.cpp',
  'intercept/probes.cpp', 'intercept/processes.cpp', 'intercept/real.cpp', 'intercept/rebind.cpp',
  'intercept/sandbox.cpp', 'intercept/seccomp_filter.cpp', 'intercept/startup.cpp', 'intercept/stdio.cpp',
  'intercept/stdio_hooks.cpp', 'intercept/substitutes.cpp',
  'control/event_name.cpp', 'control/event_set.cpp', 'control/event_set_watching.cpp',
  'control/other_process.cpp', 'control/provider.cpp',
  'control/sde.cpp', 'control/selection.cpp', 'control/trap_helper.cpp',
  link_with: core,
  dependencies: libunwind.partial_dependency(compile_args: true, includes: true),
  link_language: 'c',
  # Calls keep arriving after dlclose, and a lazy binding would need the loader inside a wrapper.
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,--hash-style=gnu', linker_scripts, quick_to_load, without_libc],
  link_depends: [exports, 'writable_versions.ld'],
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
foreach folder : ['analysis/findings', 'analysis/regions', 'analysis/sites', 'analysis/trace', 'formats/clog2',
                  'formats/darshan', 'formats/otf2', 'formats/perfetto', 'formats/tlog', 'report/html', 'report/tools']
  subdir(folder)
endforeach

reader_sources += files(
  'recording/reader.cpp', 'recording/stored.cpp',
  'analysis/escape.cpp', 'analysis/file_merger.cpp', 'analysis/heat_map.cpp', 'analysis/human.cpp', 'analysis/job.cpp',
  'analysis/job_of_trace.cpp', 'analysis/mpi.cpp', 'analysis/packed_detail.cpp', 'analysis/processes.cpp',
  'analysis/trace_stops.cpp', 'formats/input.cpp', 'formats/viewer_text.cpp',
  'report/darshan_text.cpp', 'report/files.cpp', 'report/findings.cpp', 'report/json.cpp',
  'report/mpi.cpp', 'report/notes.cpp', 'report/regions.cpp', 'report/report.cpp', 'report/sites.cpp',
  'report/summary.cpp', 'report/table.cpp')
reader = declare_dependency(
  link_with: [static_library('reader', reader_sources, dependencies: reader_dependencies,
                             include_directories: includes), core],
  dependencies: reader_dependencies,
  include_directories: includes)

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

command = executable('iogauge', tracer_sources,
  'trap/filter.cpp', 'trap/interruption.cpp', 'trap/seize.cpp', 'trap/tracee.cpp', 'trap/tracer.cpp',
  'cli/diff.cpp', 'cli/screen.cpp', 'cli/top.cpp',
  'cli/attach.cpp', 'cli/budget_file.cpp', 'cli/compactor.cpp',
  'cli/child.cpp', 'cli/events.cpp', 'cli/export.cpp', 'cli/main.cpp', 'cli/new_recording.cpp',
  'cli/collect.cpp', 'cli/output_file.cpp', 'cli/pack.cpp', 'cli/report.cpp', 'cli/run.cpp',
  'cli/staging.cpp', 'cli/unpacked_file.cpp',
  'cli/job_id.cpp', 'cli/outer_recording.cpp', 'cli/pipe.cpp', 'cli/signal_witness.cpp', 'cli/tracer_process.cpp',
  cpp_args: ['-DIOGAUGE_VERSION="@0@"'.format(meson.project_version()),
             '-DIOGAUGE_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir)],
  dependencies: [reader, cli11, seccomp, tracer_dependencies],
  install: true)
