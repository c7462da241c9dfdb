reader_sources += files('otf2.cpp')
