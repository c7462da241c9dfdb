library_sources += files(
  'async.cpp', 'child_environment.cpp', 'descriptors.cpp', 'liburing.cpp', 'locked_memory.cpp',
  'probes.cpp', 'processes.cpp',
  'real.cpp', 'rebind.cpp', 'sandbox.cpp', 'seccomp_filter.cpp', 'startup.cpp', 'stdio.cpp', 'stdio_hooks.cpp',
  'substitutes.cpp')
subdir('datasets')
subdir('mpi')
subdir('regions')
