reader_sources += files(
  'files.cpp', 'findings.cpp', 'mpi.cpp', 'notes.cpp', 'regions.cpp', 'report.cpp', 'sites.cpp', 'summary.cpp')
subdir('tools')
