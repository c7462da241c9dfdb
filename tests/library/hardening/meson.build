stress = executable('stress', 'stress.c', c_args: as_written, dependencies: threads,
  override_options: ['optimization=0', 'debug=true'])
foreach group : [['Company', []], ['Debuggers', 'full'], ['Stress', 'full']]
  test('hardening-' + group[0], python, args: [files('hardening_test.py'), group[0]], env: python_harness,
    depends: [product, stress], suite: group[1], timeout: 1200)
endforeach
foreach group : ['Python', 'ParallelBuild']
  test('outside-' + group, python, args: [files('outside_suites_test.py'), group], env: python_harness,
    depends: product, suite: 'full', timeout: 3600, priority: -1)
endforeach
