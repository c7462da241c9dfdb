trace_text = executable('trace_text', 'trace_text.cpp', dependencies: reader, kwargs: quickly)
trace_tools = [command, iogauge_library, trace_text]
trace_environment = python_harness + {'PYTHONPATH': python_harness['PYTHONPATH'] + ':' + meson.current_source_dir()}

foreach group, suite : {'Writing': [], 'Reading': [], 'Scale': 'full'}
  test('clog2 ' + group.to_lower(), python, args: [files('clog2_test.py'), group], env: trace_environment,
    depends: trace_tools, suite: suite, timeout: 900)
endforeach
test('clog2 and tlog samples', python, args: files('samples_test.py'), env: trace_environment, depends: trace_tools,
  timeout: 600)

# MPICH's ranks spin, so its test runs alone.
foreach name, libraries : mpe_libraries
  test('mpe ' + name, python, args: files('mpe_test.py'), env: trace_environment + {'TESTED_MPI': name},
    depends: [trace_tools, mpi_back_ends, libraries], is_parallel: name != 'mpich', timeout: 900)
  # The test builds them as their users would. They are built here too, for the compiler's and the linter's warnings.
  static_library('for_mpe_' + name, 'for_mpe/user.c', 'for_mpe/wrapped.c', include_directories: compat_headers,
    c_args: meson.get_compiler('c').get_supported_arguments('-Wno-stringop-overflow'),
    dependencies: mpi_libraries[name], kwargs: quickly)
endforeach
