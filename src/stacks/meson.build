core_sources += files('../runtime/sites.cpp')

# Not linked, but opened at run time: it would take the place of the C++ unwinder.
libunwind = dependency('libunwind', include_type: 'system', required: get_option('libunwind'))
optional_parts += {'libunwind': libunwind.found()}
library_sources += files('callers.cpp', 'capture.cpp', 'modules.cpp', 'room.cpp',
                         libunwind.found() ? ['trail.cpp', 'unwinder.cpp'] : 'without_unwinder.cpp')

# libunwind cannot read the unwinding tables of a static program, which is what trapping is for. libdw can.
libdw = dependency('libdw', include_type: 'system', required: get_option('libdw'))
optional_parts += {'libdw': libdw.found()}
tracer_sources += files('remote.cpp', libdw.found() ? 'remote_walker.cpp' : 'without_remote_walker.cpp')
tracer_dependencies += libdw
