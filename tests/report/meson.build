use_files = executable('use_files', 'use_files.c', kwargs: quickly)
recorders = [command, iogauge_library, use_files]

report_tests = executable('report_tests', 'damaged_test.cpp', 'files_view_test.cpp', 'released_test.cpp',
  'scale_test.cpp',
  dependencies: [test_support, reader], kwargs: quickly)
foreach tag : ['damaged', 'files', 'released', 'size']
  test(tag, report_tests, args: '[@0@]'.format(tag), depends: recorders, timeout: 600)
endforeach
test('million', report_tests, args: '[million]', depends: recorders, suite: 'full', timeout: 1200)

# The test compiles it with clang. It is built here too, so that it keeps up with the reader.
fuzz_entry = files('fuzz_reader.cpp')
static_library('fuzz_entry', fuzz_entry, dependencies: reader, kwargs: quickly)
test('fuzz', python, args: [files('fuzz.py'), meson.project_build_root(), fuzz_entry, model_sources, reader_sources],
  depends: [recorders, mpi_back_ends], suite: 'full', timeout: 1800)
