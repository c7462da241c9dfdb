model_sources += files(
  'event.cpp', 'file_counters.cpp', 'variables.cpp')
