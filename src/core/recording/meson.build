model_sources += files(
  'budget.cpp', 'job_totals.cpp', 'mounts.cpp', 'pending.cpp', 'store.cpp', 'store_growth.cpp')
