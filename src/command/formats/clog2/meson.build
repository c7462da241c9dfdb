# The MPE library is built from these too.
clog2_encoding = files('block_writer.cpp', 'mpe_ids.cpp', 'records.cpp')
reader_sources += clog2_encoding + files('../trace_file.cpp',
  'catalogue.cpp', 'early_receives.cpp', 'index.cpp', 'log_file.cpp', 'reader.cpp',
  'lanes.cpp', 'state_writer.cpp', 'writer.cpp')
