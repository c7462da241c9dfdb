reader_sources += files('budget.cpp', 'comparison.cpp', 'gauge.cpp', 'live.cpp')
