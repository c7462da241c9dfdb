reader_sources += files(
  'cell.cpp', 'csv.cpp', 'darshan_text.cpp', 'folded_stacks.cpp', 'json.cpp', 'sorted.cpp', 'table.cpp', 'text.cpp')
subdir('html')
