library_sources += files('calls.cpp', 'functions.cpp', 'hdf5.cpp', 'netcdf.cpp', 'routes.cpp')
