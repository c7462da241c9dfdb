library_sources += []
