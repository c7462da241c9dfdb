executable('phases', 'phases.c', c_args: as_written, kwargs: quickly)
