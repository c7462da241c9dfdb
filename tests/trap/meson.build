foreach name : ['known_bytes', 'old_kernel', 'server', 'signalled']
  executable(name, name + '.c', c_args: '-D_GNU_SOURCE', link_args: '-static', dependencies: threads, kwargs: quickly)
endforeach

catch2_settings += {'trap': zydis.found() ? {'sources': site_planner, 'dependencies': [test_support, reader, zydis]}
                                          : {'dependencies': disabler()}}
