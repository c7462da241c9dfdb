reader_sources += files(
  'input.cpp', 'job_identity.cpp', 'job_of_recording.cpp', 'job_of_trace.cpp', 'job_outcome.cpp', 'kernel_check.cpp',
  'process_tree.cpp', 'processes.cpp', 'reader.cpp', 'resource_use.cpp', 'running.cpp', 'schema.cpp', 'schema_search.cpp',
  'recorded_file_systems.cpp', 'recorded_heat.cpp', 'stored.cpp')
