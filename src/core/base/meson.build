model_sources += files(
  'arena.cpp', 'clock.cpp', 'cluster.cpp', 'job_place.cpp', 'memory_limits.cpp', 'memory_map.cpp', 'preload.cpp', 'proc.cpp', 'scheduler.cpp',
  'text.cpp', 'typed_text.cpp')
