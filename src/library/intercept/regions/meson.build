library_sources += files('papi_regions.cpp', 'steps.cpp')

# OpenMP's constructs are states too.
library_sources += [
  custom_target('openmp_wrappers',
    output: ['generated_openmp_wrappers.cpp', 'generated_openmp_names.inc'],
    command: [python, '-B', files('../../../../events/generate_openmp.py'), '@OUTPUT@'],
    depend_files: [table_reader, files('../../../../events/openmp.tsv')]),
  files('../openmp/runtimes.cpp', '../openmp/tool.cpp', '../openmp/wrappers.cpp')]
