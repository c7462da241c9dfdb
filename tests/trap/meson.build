static_workloads = []
foreach name : ['known_bytes', 'server', 'signalled']
  static_workloads += executable(name, name + '.c',
    c_args: '-D_GNU_SOURCE', link_args: '-static', dependencies: threads, kwargs: quickly)
endforeach

trap_tests = executable('trap_tests', 'attach_test.cpp', 'run_test.cpp', dependencies: test_support, kwargs: quickly)
foreach tag : ['trap', 'attach']
  test(tag, trap_tests, args: '[@0@]'.format(tag), depends: [command, iogauge_library, static_workloads], timeout: 600)
endforeach
