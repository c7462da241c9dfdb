model_sources += files(
  'budget.cpp', 'mounts.cpp', 'store.cpp', 'store_growth.cpp')
