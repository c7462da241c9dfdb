reader_sources += files(
  'input.cpp', 'job_of_trace.cpp', 'processes.cpp', 'reader.cpp', 'stored.cpp')
