reader_sources += files('counters.cpp', 'datasets.cpp', 'file_systems.cpp', 'gaps.cpp', 'layout.cpp', 'log.cpp', 'lustre.cpp',
  'read_job.cpp', 'read_trace.cpp', 'region.cpp', 'region_writer.cpp', 'write_log.cpp', 'write_timelines.cpp')
reader_dependencies += [
  dependency('zlib', include_type: 'system'),
  meson.get_compiler('cpp').find_library('bz2', has_headers: 'bzlib.h'),
  declare_dependency(sources: custom_target('darshan_fields', output: 'generated_fields.inc',
    command: [python, table_generator, '@OUTPUT@'], depend_files: tables))]
