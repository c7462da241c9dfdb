reader_sources += files('recorded_trace.cpp', 'slot_events.cpp', 'waits.cpp')
