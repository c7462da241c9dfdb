executable('operate', 'operate.c', c_args: as_written, dependencies: threads, kwargs: quickly)
