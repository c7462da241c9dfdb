tracer_sources += files(
  'filter.cpp', 'interruption.cpp', 'seize.cpp', 'tracee.cpp', 'tracer.cpp')

# libunwind cannot read the unwinding tables of a static program, which is what trapping is for. libdw can.
libdw = dependency('libdw', include_type: 'system', required: get_option('libdw'))
optional_parts += {'libdw': libdw.found()}
tracer_sources += files('remote.cpp', libdw.found() ? 'remote_walker.cpp' : 'without_remote_walker.cpp')
tracer_dependencies += libdw
