reader_sources += files(
  'viewer_text.cpp')
subdir('clog2')
subdir('darshan')
subdir('lustre')
subdir('otf2')
subdir('perfetto')
subdir('tlog')
