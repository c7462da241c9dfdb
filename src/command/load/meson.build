reader_sources += files(
  'input.cpp', 'job_of_recording.cpp', 'job_of_trace.cpp', 'job_outcome.cpp', 'processes.cpp', 'reader.cpp',
  'schema.cpp', 'schema_search.cpp', 'stored.cpp')
