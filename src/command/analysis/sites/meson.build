reader_sources += files('ownership.cpp', 'python_frames.cpp', 'resolver.cpp', 'sites.cpp', 'unplaced.cpp')
reader_sources += libdw.found() ? files('debug_information.cpp', 'module_file.cpp') : files('without_libdw.cpp')
reader_dependencies += libdw
