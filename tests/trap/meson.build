foreach name : ['known_bytes', 'server', 'signalled']
  executable(name, name + '.c', c_args: '-D_GNU_SOURCE', link_args: '-static', dependencies: threads, kwargs: quickly)
endforeach
