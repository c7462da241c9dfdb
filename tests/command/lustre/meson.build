shared_module('mock_lustre', 'mock_lustre.c', c_args: as_written, dependencies: dependency('dl'), kwargs: quickly)
