reader_sources += files(
  'calls.cpp', 'viewer_text.cpp')
subdir('clog2')
subdir('darshan')
subdir('lustre')
subdir('otf2')
subdir('perfetto')
subdir('tlog')
