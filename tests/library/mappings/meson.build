executable('maps', 'maps.c', c_args: as_written + ['-I' + meson.current_source_dir() / '../run/workloads'],
  dependencies: threads, kwargs: quickly)
