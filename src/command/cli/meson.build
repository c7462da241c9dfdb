command_sources += files(
  'attach.cpp', 'collect.cpp', 'diff.cpp', 'events.cpp', 'export.cpp', 'main.cpp', 'output_file.cpp', 'report.cpp',
  'run.cpp', 'screen.cpp', 'shared_options.cpp', 'top.cpp')
