library_sources += files(
  'event_name.cpp', 'event_set.cpp', 'event_set_job.cpp', 'event_set_polling.cpp', 'event_set_watching.cpp',
  'other_process.cpp', 'provider.cpp', 'sde.cpp', 'selection.cpp', 'trap_helper.cpp', 'watched_faults.cpp')
