model_sources += files(
  'budget.cpp', 'store.cpp', 'store_growth.cpp')
