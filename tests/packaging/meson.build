test('completion', find_program('completion_test.sh'), args: command)
foreach way : ['clone', 'tarball', 'package']
  test('install-' + way, find_program('install_test.sh'), args: way, suite: 'full', timeout: 3600, priority: -2)
endforeach
foreach group : ['Glibc', 'Aarch64']
  test('platform-' + group, python, args: [files('platforms_test.py'), group], env: python_harness,
    depends: [product, run_tests, run_workloads], suite: 'full', timeout: 3600, priority: -2)
endforeach
