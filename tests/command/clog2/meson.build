executable('trace_text', 'trace_text.cpp', dependencies: reader, kwargs: quickly)
