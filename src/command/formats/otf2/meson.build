otf2 = dependency('otf2', version: '>=3.0', include_type: 'system', required: get_option('otf2'))
optional_parts += {'otf2': otf2.found()}
if otf2.found()
  reader_sources += files('archive.cpp', 'definitions.cpp', 'destination.cpp', 'otf2.cpp')
  reader_dependencies += otf2
else
  reader_sources += files('absent.cpp')
endif
