# The tracer uses these too.
core_sources += files(
  'call_sites.cpp', 'descriptor_table.cpp', 'devices.cpp', 'file_names.cpp', 'file_owner.cpp',
  'file_table.cpp', 'file_totals.cpp', 'history.cpp', 'operations.cpp', 'thread_devices.cpp',
  'inspector.cpp', 'metadata.cpp', 'open_files.cpp', 'process.cpp', 'requests.cpp', 'system_calls.cpp',
  'mappings.cpp', 'present_pages.cpp', 'uring/request.cpp', 'uring/ring.cpp', 'uring/rings.cpp',
  'thread_files.cpp', 'thread_slots.cpp', 'trace.cpp', 'transfers.cpp')
library_sources += files(
  'account.cpp', 'datasets.cpp', 'job.cpp', 'monitor.cpp', 'mpi.cpp', 'regions.cpp', 'settings.cpp', 'streams.cpp')
