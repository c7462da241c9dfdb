model_sources += files(
  'budget.cpp', 'job_totals.cpp', 'mounts.cpp', 'store.cpp', 'store_growth.cpp')
