# The tests build the other programs here themselves, with each copy of the libraries.
hdf5 = dependency('hdf5-serial', required: false, include_type: 'system')
if hdf5.found() and get_option('papi')
  executable('with_papi', 'with_papi.c', 'hdf5_calls.c', c_args: '-DAS_PART', dependencies: [papi, hdf5])
endif
