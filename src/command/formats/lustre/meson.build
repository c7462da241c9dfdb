reader_sources += files('attribute.cpp', 'readings.cpp', 'recorded_stripes.cpp')
