reader_sources += files('reader.cpp', 'writer.cpp')
