viewer_programs = [
  executable('write_trace', 'write_trace.cpp', dependencies: reader, kwargs: quickly),
  executable('team', 'team.c', c_args: '-fopenmp', link_args: '-fopenmp', kwargs: quickly),
]
if 'openmpi' in tested_mpis
  viewer_programs += executable('ring', 'ring.c', include_directories: public_headers,
    dependencies: [tested_mpis['openmpi']['dependency'], dependency('dl')], kwargs: quickly)
endif
viewer_tests = {'env': python_harness, 'depends': [product, examples, viewer_programs], 'timeout': 900}

test('viewers', python, args: files('described_test.py'), kwargs: viewer_tests)
test('export to viewers', python, args: [files('export_test.py'), 'Serial', 'Mpi', 'Replacing'], kwargs: viewer_tests)
test('export at scale', python, args: [files('export_test.py'), 'Scale'], suite: 'full', kwargs: viewer_tests)
test('top, diff and budgets', python, args: [files('tools_test.py'), 'Top', 'Differences', 'Budgets'],
  kwargs: viewer_tests)
# The distribution's own Python is the one that has its jsonschema and pandas.
test('schema and pandas', find_program('/usr/bin/python3', 'python3'), args: [files('tools_test.py'), 'ForPrograms'],
  kwargs: viewer_tests)
test('schema and budgets of imports', find_program('/usr/bin/python3', 'python3'),
  args: [files('tools_test.py'), 'Imports'], kwargs: viewer_tests)
