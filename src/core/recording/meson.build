model_sources += files(
  'budget.cpp', 'store.cpp')
