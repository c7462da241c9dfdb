foreach name : ['held_loader', 'hungry', 'sandboxed', 'starter']
  executable(name, 'workloads' / name + '.c', c_args: as_written, include_directories: test_headers,
    dependencies: [threads, dependency('dl')], kwargs: quickly)
endforeach
