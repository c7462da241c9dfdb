play_steps = executable('play_steps', 'play_steps.cpp', dependencies: threads, kwargs: quickly)

model_tests = executable('model_tests', 'names_test.cpp', 'oracle_test.cpp', 'property_test.cpp',
  'source_tree_test.cpp', 'units_test.cpp',
  dependencies: [test_support, reader], kwargs: quickly)
foreach tag : ['names', 'oracle', 'property', 'source_tree', 'units']
  test(tag, model_tests, args: '[@0@]'.format(tag), depends: [command, iogauge_library, play_steps], timeout: 600)
endforeach
