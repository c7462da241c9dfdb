reader_sources += files(
  'bandwidth.cpp', 'critical_path.cpp', 'datasets.cpp', 'escape.cpp', 'file_merger.cpp', 'folders.cpp', 'heat_map.cpp', 'human.cpp', 'job.cpp',
  'mount_table.cpp', 'mpi.cpp', 'operations.cpp', 'packed_detail.cpp', 'path_kinds.cpp', 'renames.cpp', 'spelling.cpp',
  'stripes.cpp', 'time_spent.cpp', 'trace_stops.cpp')
subdir('findings')
subdir('regions')
subdir('sites')
subdir('trace')
