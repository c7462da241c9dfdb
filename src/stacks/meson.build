core_sources += files('../runtime/sites.cpp')
