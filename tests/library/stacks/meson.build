if not (libunwind.found() and libdw.found())
  test('stacks', find_program('sh'), args: [skipped, 'it needs libunwind and libdw'])
  subdir_done()
endif

with_lines = {'override_options': ['optimization=2', 'debug=true', 'b_sanitize=none']}
plain_calls = ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-fno-builtin', '-fno-optimize-sibling-calls']
dl = meson.get_compiler('c').find_library('dl')

stack_workloads = [
  executable('lines', 'workloads/lines.c', c_args: plain_calls, dependencies: dl, kwargs: with_lines),
  executable('lines-static', 'workloads/lines.c', c_args: [plain_calls, '-DSTATIC'], link_args: '-static',
    kwargs: with_lines),
  # Lazy binding would take more stack than anything that is being tested.
  executable('hazards', 'workloads/hazards.c', c_args: plain_calls, link_args: '-Wl,-z,now',
    dependencies: [dl, threads], kwargs: with_lines),
  executable('exceptions', 'workloads/exceptions.cpp', dependencies: dl, kwargs: with_lines),
  shared_module('exceptions', 'workloads/exceptions.cpp', dependencies: dl, kwargs: with_lines),
  executable('records', 'workloads/records.f90', kwargs: with_lines),
]
foreach name, build : {
  'first': {},
  'second': {'c_args': '-DSECOND'},
  'first-without-id': {'link_args': '-Wl,--build-id=none'},
  'second-without-id': {'c_args': '-DSECOND', 'link_args': '-Wl,--build-id=none'},
}
  stack_workloads += shared_module(name, 'workloads/plugin.c', kwargs: with_lines + build)
endforeach

stack_tests = ['lines', 'safety']
if 'mpich' in mpi_libraries
  stack_workloads += executable('messages', 'workloads/messages.c', dependencies: mpi_libraries['mpich'],
    kwargs: with_lines)
  stack_tests += 'mpi'
else
  test('stacks-mpi', find_program('sh'), args: [skipped, 'it needs MPICH'])
endif

foreach name : stack_tests
  test('stacks-' + name, python, args: files(name + '_test.py'), env: python_harness,
    depends: [command, iogauge_library, mpi_back_ends, modules, stack_workloads], is_parallel: name != 'mpi', timeout: 600)
endforeach
