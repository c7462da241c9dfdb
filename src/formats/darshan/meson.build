reader_sources += files('darshan.cpp')
