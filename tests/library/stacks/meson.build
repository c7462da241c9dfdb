if not (libunwind.found() and libdw.found())
  subdir_done()
endif

with_lines = {'override_options': ['optimization=2', 'debug=true', 'b_sanitize=none']}
plain_calls = ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-fno-builtin', '-fno-optimize-sibling-calls']
dl = meson.get_compiler('c').find_library('dl')

executable('lines', 'workloads/lines.c', c_args: plain_calls, dependencies: dl, kwargs: with_lines)
executable('lines-static', 'workloads/lines.c', c_args: [plain_calls, '-DSTATIC'], link_args: '-static',
  kwargs: with_lines)
# Lazy binding would take more stack than anything that is being tested.
executable('hazards', 'workloads/hazards.c', c_args: plain_calls, link_args: '-Wl,-z,now',
  dependencies: [dl, threads], kwargs: with_lines)
executable('exceptions', 'workloads/exceptions.cpp', dependencies: dl, kwargs: with_lines)
shared_module('exceptions', 'workloads/exceptions.cpp', dependencies: dl, kwargs: with_lines)
executable('records', 'workloads/records.f90', kwargs: with_lines)
foreach name, build : {
  'first': {},
  'second': {'c_args': '-DSECOND'},
  'first-without-id': {'link_args': '-Wl,--build-id=none'},
  'second-without-id': {'c_args': '-DSECOND', 'link_args': '-Wl,--build-id=none'},
}
  shared_module(name, 'workloads/plugin.c', kwargs: with_lines + build)
endforeach

if 'mpich' in mpi_libraries
  executable('messages', 'workloads/messages.c', dependencies: mpi_libraries['mpich'], kwargs: with_lines)
endif
