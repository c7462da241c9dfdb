table_generator = files('generate.py')
table_reader = files('tables.py')
layer_tables = files('layers/posix.tsv', 'layers/stdio.tsv', 'layers/mpiio.tsv', 'layers/dataset.tsv',
                     'layers/mapping.tsv', 'thread_totals.tsv', 'mpi.tsv',
                     'operations.tsv', 'layer_tables.py') + table_reader
tables = layer_tables + files('appio.tsv', 'totals.tsv', 'darshan.tsv', 'system_calls.tsv', 'entry_points.tsv',
                              'file_events.py')

generated_lists = [
  custom_target('lists',
    output: ['generated_events.inc', 'generated_system_calls.inc', 'generated_entries.inc',
             'generated_formulas.inc', 'generated_mpi_names.inc'],
    command: [python, table_generator, '@OUTPUT@'], depend_files: tables),
  custom_target('layers',
    output: ['generated_layer_names.inc', 'generated_layer_structs.inc', 'generated_layer_functions.inc',
             'generated_layer_parts.inc', 'generated_totals.inc', 'generated_operations.inc',
             'generated_schema.inc'],
    command: [python, files('generate_layers.py'), '@OUTPUT@'], depend_files: layer_tables)]
generated_wrappers = custom_target('wrappers',
  output: 'generated_wrappers.cpp',
  command: [python, table_generator, '@OUTPUT@'], depend_files: tables)
