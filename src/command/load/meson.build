reader_sources += files(
  'input.cpp', 'job_identity.cpp', 'job_of_recording.cpp', 'job_of_trace.cpp', 'job_outcome.cpp', 'kernel_check.cpp',
  'process_tree.cpp', 'processes.cpp', 'reader.cpp', 'resource_use.cpp', 'running.cpp', 'schema.cpp', 'schema_search.cpp',
  'stored.cpp')
reader_sources += files('gzipped.cpp', 'temporary_file.cpp', 'unread_variables.cpp')
