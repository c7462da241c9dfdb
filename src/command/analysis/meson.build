reader_sources += files(
  'bandwidth.cpp', 'escape.cpp', 'folders.cpp', 'operations.cpp', 'renames.cpp', 'time_spent.cpp',
  'file_merger.cpp', 'heat_map.cpp', 'human.cpp', 'job.cpp', 'mount_table.cpp', 'mpi.cpp',
  'packed_detail.cpp', 'path_kinds.cpp', 'stripes.cpp', 'trace_stops.cpp')
subdir('findings')
subdir('regions')
subdir('sites')
subdir('trace')
