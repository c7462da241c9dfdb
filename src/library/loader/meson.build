c_strings = files('c_strings.cpp')
library_sources += files(
  'c_strings.cpp', 'got.cpp', 'language.cpp', 'libc.cpp', 'loaded_object.cpp', 'loader.cpp')
