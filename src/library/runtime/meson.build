# The tracer uses these too.
core_sources += files(
  'call_sites.cpp', 'descriptor_table.cpp', 'file_table.cpp', 'file_totals.cpp', 'history.cpp', 'inspector.cpp', 'metadata.cpp',
  'process.cpp', 'process_descriptors.cpp', 'process_names.cpp', 'requests.cpp', 'system_calls.cpp', 'thread.cpp',
  'trace.cpp', 'transfers.cpp')
library_sources += files(
  'monitor.cpp', 'mpi.cpp', 'regions.cpp', 'settings.cpp', 'streams.cpp')
