tracer_sources += files(
  'collector.cpp', 'filter.cpp', 'interruption.cpp', 'seize.cpp', 'stopping.cpp', 'tracee.cpp', 'tracer.cpp')

# libunwind cannot read the unwinding tables of a static program, which is what trapping is for. libdw can.
libdw = dependency('libdw', include_type: 'system', required: get_option('libdw'))
optional_parts += {'libdw': libdw.found()}
tracer_sources += files('remote.cpp', libdw.found() ? 'remote_walker.cpp' : 'without_remote_walker.cpp')
tracer_dependencies += libdw

patching = get_option('zydis').require(is_x86, error_message: 'code is patched only on x86-64')
zydis = meson.get_compiler('cpp').find_library('Zydis', has_headers: 'Zydis/SharedTypes.h', required: patching)
optional_parts += {'zydis': zydis.found()}
site_planner = files('patch/site.cpp')
if zydis.found()
  tracer_sources += site_planner + files('patch/call_buffers.cpp', 'patch/disturbances.cpp', 'patch/patched_code.cpp',
                                         'patch/patcher.cpp', 'patch/stub.cpp')
else
  tracer_sources += files('without_patching.cpp')
endif
tracer_dependencies += zydis
