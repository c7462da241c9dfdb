harm_workloads = []
foreach name : ['held_loader', 'hungry', 'sandboxed', 'starter']
  harm_workloads += executable(name, 'workloads' / name + '.c', c_args: as_written, include_directories: '..',
    dependencies: [threads, dependency('dl')], kwargs: quickly)
endforeach

# Those that may be skipped stand alone, since a skip ends the test program.
foreach file, groups : {
  'loading': ['OtherPrograms', 'Chroots', 'SelfContained'],
  'memory': ['Budget', 'SharedMemory', 'Cgroup', 'Growth', 'MillionFiles'],
  'probes': ['Probes'],
  'run': ['Signals', 'Inherited', 'Terminal', 'OutputFromVariable',
          'Zombies', 'Nesting', 'WithoutOutput', 'OutputInUse', 'InteractiveStep', 'TrappedSanitizers'],
  'sandbox': ['Seccomp'],
}
  foreach group : groups
    test('harm-' + group, python, args: [files(file + '_test.py'), group], env: python_harness,
      depends: [product, harm_workloads], suite: group == 'MillionFiles' ? 'full' : [], timeout: 600)
  endforeach
endforeach
