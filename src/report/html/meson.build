reader_sources += files('page.cpp')
