# Not linked, but opened at run time: it would take the place of the C++ unwinder.
libunwind = dependency('libunwind', include_type: 'system', required: get_option('libunwind'))
optional_parts += {'libunwind': libunwind.found()}
library_sources += files('callers.cpp', 'capture.cpp', 'cpython.cpp', 'modules.cpp', 'headroom.cpp', 'python_sites.cpp',
                         libunwind.found() ? ['cached_stack.cpp', 'unwinder.cpp'] : 'without_unwinder.cpp')
