# The tests compile this program themselves, in many ways. The target tells the linters how to read it.
executable('work', 'workloads/work.c', c_args: as_written, dependencies: threads, build_by_default: false)

foreach group : [['Quick', []], ['SlowModes', 'full'], ['CondaForge', 'full']]
  test('differential-' + group[0], python, args: [files('differential_test.py'), group[0]], env: python_harness,
    depends: product, suite: group[1], timeout: 1800)
endforeach
