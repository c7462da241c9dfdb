table_generator = files('generate.py')
tables = files('appio.tsv', 'totals.tsv', 'posix.tsv', 'stdio.tsv', 'mpiio.tsv', 'mpi.tsv',
               'system_calls.tsv', 'entry_points.tsv')

generated_lists = custom_target('lists',
  output: ['generated_events.inc', 'generated_system_calls.inc', 'generated_entries.inc',
           'generated_formulas.inc', 'generated_mpi_names.inc'],
  command: [python, table_generator, '@OUTPUT@'], depend_files: tables)
generated_wrappers = custom_target('wrappers',
  output: 'generated_wrappers.cpp',
  command: [python, table_generator, '@OUTPUT@'], depend_files: tables)
