reader_sources += files(
  'advice.cpp', 'collector.cpp', 'costs.cpp', 'darshan_symptoms.cpp', 'dataset_findings.cpp', 'evidence.cpp', 'file_mpiio.cpp',
  'file_transfers.cpp', 'findings.cpp', 'io_bound.cpp', 'io_findings.cpp', 'mpi_bound.cpp', 'mpi_findings.cpp',
  'narrow_files.cpp', 'origin.cpp', 'page_faults.cpp', 'patterns.cpp', 'rank_findings.cpp', 'rules.cpp', 'symptoms.cpp')
