executable('tree', 'workloads/tree.c', c_args: as_written, kwargs: quickly)
executable('tree-static', 'workloads/tree.c', c_args: as_written, link_args: '-static', kwargs: quickly)
executable('bypass', 'workloads/bypass.c', c_args: as_written, dependencies: dependency('dl'), kwargs: quickly)
shared_module('reopen', 'workloads/reopen.c', c_args: as_written, kwargs: quickly)
