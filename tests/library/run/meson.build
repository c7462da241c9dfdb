fortified = ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', '-D_FILE_OFFSET_BITS=64']

executable('file_streams', 'workloads/file_streams.cpp', kwargs: quickly)
executable('records', 'workloads/records.f90', kwargs: quickly)
shared_module('other_tool', 'workloads/other_tool.c', c_args: as_written, kwargs: quickly)
foreach name : ['cancellation', 'early', 'hazards', 'jobs', 'sharing']
  # Lazy binding would take more stack than anything that is being tested.
  executable(name, 'workloads' / name + '.c',
    c_args: as_written, link_args: '-Wl,-z,now', dependencies: threads, kwargs: quickly)
endforeach
foreach name, libraries : {
  'descriptors': [],
  'streams': [],
  'asynchronous': [meson.get_compiler('c').find_library('aio')],
}
  workload = 'workloads' / name + '.c'
  executable(name, workload, c_args: as_written, dependencies: libraries, kwargs: quickly)
  executable(name + '-fortified', workload, c_args: fortified, dependencies: libraries,
    override_options: ['optimization=2', 'debug=false'])
endforeach
