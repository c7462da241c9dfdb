command_sources += files('archive.cpp', 'collection.cpp', 'live_counters.cpp', 'local_jobs.cpp', 'workers.cpp')
