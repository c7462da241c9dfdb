reader_sources += files('darshan_symptoms.cpp', 'findings.cpp', 'io_findings.cpp', 'mpi_findings.cpp',
  'patterns.cpp', 'symptoms.cpp')
