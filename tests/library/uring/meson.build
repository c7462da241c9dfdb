liburing = dependency('liburing', include_type: 'system')
ring_workload = {'c_args': as_written + ['-I' + meson.current_source_dir() / '../run/workloads']} + quickly
executable('shared', 'workloads/rings.c', dependencies: [liburing, threads], kwargs: ring_workload)
executable('inline', 'workloads/rings.c', kwargs: ring_workload,
  dependencies: [dependency('liburing', include_type: 'system', static: true), threads])
executable('by_syscall', 'workloads/rings.c', 'workloads/by_syscall.c', dependencies: threads, kwargs: ring_workload)
shared_module('one_read', 'workloads/one_read.c', dependencies: liburing, kwargs: ring_workload)
shared_module('one_inline_read', 'workloads/one_read.c', 'workloads/by_syscall.c', kwargs: quickly,
  c_args: ring_workload['c_args'] + ['-DBYPASS'], gnu_symbol_visibility: 'hidden', link_args: '-Wl,-Bsymbolic')
