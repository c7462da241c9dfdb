test('darshan-samples', python, args: files('samples_test.py'), env: python_harness, depends: command, timeout: 600)
test('darshan-logs', python, args: files('logs_test.py'), env: python_harness, depends: product, timeout: 600)
test('darshan-round-trip', executable('darshan_round_trip', 'round_trip_test.cpp',
  dependencies: [test_support, reader], kwargs: quickly), timeout: 600)
