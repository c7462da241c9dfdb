use_files = executable('use_files', 'use_files.c', kwargs: quickly)
recorders = [command, iogauge_library, use_files]

report_tests = executable('report_tests', 'damaged_test.cpp', 'files_view_test.cpp', 'released_test.cpp',
  'scale_test.cpp',
  dependencies: [test_support, reader], kwargs: quickly)
foreach tag : ['damaged', 'files', 'released', 'size']
  test(tag, report_tests, args: '[@0@]'.format(tag), depends: recorders, timeout: 600)
endforeach
test('million', report_tests, args: '[million]', depends: recorders, suite: 'full', timeout: 1200, priority: -2)
