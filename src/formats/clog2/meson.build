reader_sources += files('clog2.cpp')
