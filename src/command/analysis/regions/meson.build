reader_sources += files('regions.cpp')
