executable('stress', 'stress.c', c_args: as_written, dependencies: threads,
  override_options: ['optimization=0', 'debug=true'])
