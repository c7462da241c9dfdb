counter = shared_library('counter', 'workloads/counter.c', dependencies: papi)
counted_sources = files('workloads/counted.c', 'workloads/counter.c')
papi_workloads = [
  counter,
  executable('counted', counted_sources, dependencies: [papi, threads]),
  executable('counted_libc_first', counted_sources, link_args: '-lc', dependencies: [papi, threads]),
  executable('counted_through_library', 'workloads/counted.c', link_with: counter, dependencies: threads),
  executable('loads_late', 'workloads/loads_late.c', dependencies: dependency('dl')),
  shared_module('plugin', 'workloads/plugin.c'),
  executable('target', 'workloads/target.c', dependencies: threads),
]

# PAPI's own tests, built as they come.
foreach name : ['all_native_events', 'get_event_component', 'failed_events', 'disable_component']
  papi_workloads += custom_target(name,
    output: name,
    command: [meson.get_compiler('c').cmd_array(), '-w', '-o', '@OUTPUT@', '-I' + papi_folder,
              '-I' + papi_source / 'testlib', papi_source / 'ctests' / name + '.c', papi_source / 'testlib/test_utils.c',
              '-L' + papi_folder, '-Wl,-rpath,' + papi_folder, '-lpapi'],
    depends: papi_build)
endforeach

stock_libpapi = run_command(meson.get_compiler('c').cmd_array(), '-print-file-name=' + papi_soname, check: true)
papi_tests = executable('papi_tests',
  'event_set.cpp', 'counts_test.cpp', 'verbs_test.cpp', 'files_test.cpp', 'others_test.cpp', 'programs_test.cpp',
  # Meson's default would turn `open` and `pread` into their 64-bit forms, and the tests call both.
  cpp_args: ['-U_FILE_OFFSET_BITS', '-DSTOCK_LIBPAPI="@0@"'.format(stock_libpapi.stdout().strip())],
  dependencies: [test_support, papi],
  kwargs: quickly)

papi_tags = ['counts', 'verbs', 'perf_event', 'files', 'others', 'loading', 'examples', 'tools']
if papi_version == '7.0'
  papi_tags += 'sde'
else
  message('The sde events are not tested: Debian 12\'s libpapi cannot run programs built for PAPI ' + papi_version)
endif
foreach tag : papi_tags
  test('papi ' + tag, papi_tests, args: '[@0@]'.format(tag), depends: [product, papi_workloads, examples], timeout: 300)
endforeach
