# The tests compile the other workloads themselves, since how they are compiled is what is being tested.
executable('list_events', 'list_events.cpp', dependencies: reader, kwargs: quickly)
executable('states', 'workloads/states.c', include_directories: public_headers,
  dependencies: [threads, dependency('dl')], kwargs: quickly)
