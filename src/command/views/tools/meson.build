reader_sources += files('budget.cpp', 'comparison.cpp', 'live.cpp', 'metric.cpp')
