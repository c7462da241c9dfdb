reader_sources += files('findings.cpp')
