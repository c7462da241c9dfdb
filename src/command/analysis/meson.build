reader_sources += files(
  'escape.cpp', 'file_merger.cpp', 'heat_map.cpp', 'human.cpp', 'job.cpp', 'mount_table.cpp', 'mpi.cpp',
  'packed_detail.cpp', 'path_kinds.cpp', 'spelling.cpp', 'trace_stops.cpp')
subdir('findings')
subdir('regions')
subdir('sites')
subdir('trace')
