if not has_page or 'openmpi' not in mpi_libraries
  subdir_done()
endif

executable('invent_job', 'invent_job.cpp', dependencies: reader, kwargs: quickly)
executable('writer', 'writer.c', c_args: '-g', include_directories: public_headers, dependencies: dependency('dl'),
  kwargs: quickly)
executable('archive', 'archive.cpp', cpp_args: '-g', kwargs: quickly)
executable('ring', 'ring.c', dependencies: mpi_libraries['openmpi'], kwargs: quickly)
