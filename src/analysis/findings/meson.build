reader_sources += files('findings.cpp', 'io_findings.cpp', 'mpi_findings.cpp', 'patterns.cpp', 'symptoms.cpp')
