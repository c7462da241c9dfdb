cli_sources = files(
  'attach.cpp', 'collect.cpp', 'diff.cpp', 'events.cpp', 'export.cpp', 'help.cpp', 'jobs.cpp', 'main.cpp', 'metrics.cpp',
  'option_kinds.cpp', 'output_file.cpp', 'report.cpp', 'run.cpp', 'screen.cpp', 'shared_options.cpp', 'top.cpp',
  'views.cpp')
