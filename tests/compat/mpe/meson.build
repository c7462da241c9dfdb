# The tests build these as their users would. They are built here too, for the compiler's and the linter's warnings.
foreach name, libraries : mpe_libraries
  static_library('for_mpe_' + name, 'for_mpe/user.c', 'for_mpe/wrapped.c', include_directories: compat_headers,
    c_args: meson.get_compiler('c').get_supported_arguments('-Wno-stringop-overflow'),
    dependencies: mpi_libraries[name], kwargs: quickly)
endforeach
