reader_sources += files(
  'gzipped.cpp', 'input.cpp', 'job_identity.cpp', 'job_of_recording.cpp', 'job_of_trace.cpp', 'job_outcome.cpp',
  'joined_jobs.cpp', 'kernel_check.cpp', 'listing.cpp', 'process_tree.cpp', 'processes.cpp', 'reader.cpp',
  'recorded_faults.cpp', 'recorded_file_systems.cpp', 'recorded_heat.cpp', 'resource_use.cpp', 'running.cpp',
  'schema.cpp', 'schema_search.cpp', 'stored.cpp', 'temporary_file.cpp', 'unread_variables.cpp')
