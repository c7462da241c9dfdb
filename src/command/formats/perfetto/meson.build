reader_sources += files('perfetto.cpp', 'rates.cpp')
