reader_sources += files(
  'arrows.cpp', 'clocks.cpp', 'communicator_table.cpp', 'recorded_trace.cpp', 'slot_events.cpp', 'state_table.cpp',
  'stored_events.cpp', 'waits.cpp')
