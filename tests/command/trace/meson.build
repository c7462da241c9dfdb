trace_workloads = executable('phases', 'phases.c', c_args: as_written, kwargs: quickly)
trace_tests = executable('trace_tests', 'trace_test.cpp', dependencies: [test_support, reader], kwargs: quickly)
test('trace', trace_tests, depends: [product, run_workloads, trace_workloads], timeout: 600)
