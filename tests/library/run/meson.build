# -fno-builtin keeps each call the one that was written.
as_written = ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fno-builtin']
fortified = ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', '-D_FILE_OFFSET_BITS=64']

run_workloads = [
  executable('file_streams', 'workloads/file_streams.cpp', kwargs: quickly),
  executable('records', 'workloads/records.f90', kwargs: quickly),
  shared_module('other_tool', 'workloads/other_tool.c', c_args: as_written, kwargs: quickly),
]
foreach name : ['early', 'hazards', 'jobs', 'sharing']
  # Lazy binding would take more stack than anything that is being tested.
  run_workloads += executable(name, 'workloads' / name + '.c',
    c_args: as_written, link_args: '-Wl,-z,now', dependencies: threads, kwargs: quickly)
endforeach
foreach name, libraries : {
  'descriptors': [],
  'streams': [],
  'asynchronous': [meson.get_compiler('c').find_library('aio'), dependency('liburing', include_type: 'system')],
}
  workload = 'workloads' / name + '.c'
  run_workloads += [
    executable(name, workload, c_args: as_written, dependencies: libraries, kwargs: quickly),
    executable(name + '-fortified', workload, c_args: fortified, dependencies: libraries,
      override_options: ['optimization=2', 'debug=false']),
  ]
endforeach

run_tests = executable('run_tests',
  'checks.cpp', 'command.cpp', 'entry_points.cpp', 'programs.cpp', 'safety.cpp', 'sharing.cpp', 'survival.cpp',
  dependencies: test_support,
  kwargs: quickly)

# Those that may be skipped stand alone, since a skip ends the test program.
foreach tag : ['programs', 'entry-points', 'async', 'library', 'safety', 'sharing', 'survival', 'command',
               'specified-symbols', 'io-uring', 'full-disk']
  test('run-' + tag, run_tests, args: '[@0@]'.format(tag), depends: [product, run_workloads], timeout: 600)
endforeach
foreach level : ['count', 'log', 'log_detailed', 'all']
  test('run-safety-' + level, run_tests, args: level == 'count' ? '[safety]~[timed]' : '[safety]~[untraced]',
    env: {'IOGAUGE_LEVEL': level}, depends: [product, run_workloads], timeout: 600)
endforeach
test('run-scale', run_tests, args: '[scale]', depends: [product, run_workloads], timeout: 600, suite: 'full')
