reader_sources += files('sites.cpp')
