reader_sources += files('darshan_symptoms.cpp', 'evidence.cpp', 'findings.cpp', 'io_bound.cpp', 'io_findings.cpp', 'mpi_findings.cpp',
  'patterns.cpp', 'symptoms.cpp')
