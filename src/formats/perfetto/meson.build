reader_sources += files('perfetto.cpp')
