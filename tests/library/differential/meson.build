# The tests compile this program themselves, in many ways. The target tells the linters how to read it.
executable('work', 'workloads/work.c', c_args: as_written, dependencies: threads, build_by_default: false)
