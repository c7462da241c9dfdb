executable('trace_text', 'trace_text.cpp', dependencies: reader, include_directories: test_headers, kwargs: quickly)
