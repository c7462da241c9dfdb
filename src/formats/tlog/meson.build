reader_sources += files('tlog.cpp')
