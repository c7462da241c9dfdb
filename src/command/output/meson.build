reader_sources += files(
  'darshan_text.cpp', 'json.cpp', 'table.cpp')
subdir('html')
