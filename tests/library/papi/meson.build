counter = shared_library('counter', 'workloads/counter.c', dependencies: papi)
counted_sources = files('workloads/counted.c', 'workloads/counter.c')
executable('counted', counted_sources, dependencies: [papi, threads])
executable('counted_libc_first', counted_sources, link_args: '-lc', dependencies: [papi, threads])
executable('counted_through_library', 'workloads/counted.c', link_with: counter, dependencies: threads)
executable('loads_late', 'workloads/loads_late.c', dependencies: dependency('dl'))
shared_module('plugin', 'workloads/plugin.c')
executable('target', 'workloads/target.c', dependencies: threads)

# PAPI's own tests, built as they come.
foreach name : ['all_native_events', 'get_event_component', 'failed_events', 'disable_component']
  custom_target(name,
    output: name,
    command: [meson.get_compiler('c').cmd_array(), '-w', '-o', '@OUTPUT@', '-I' + papi_folder,
              '-I' + papi_source / 'testlib', papi_source / 'ctests' / name + '.c', papi_source / 'testlib/test_utils.c',
              '-L' + papi_folder, '-Wl,-rpath,' + papi_folder, '-lpapi'],
    depends: papi_build,
    build_by_default: true)
endforeach

stock_libpapi = run_command(meson.get_compiler('c').cmd_array(), '-print-file-name=' + papi_soname, check: true)
catch2_settings += {'library/papi': {
  'sources': files('event_set.cpp'),
  # Meson's default would turn `open` and `pread` into their 64-bit forms, and the tests call both.
  'cpp_args': ['-U_FILE_OFFSET_BITS', '-DSTOCK_LIBPAPI="@0@"'.format(stock_libpapi.stdout().strip())],
  'dependencies': [test_support, papi],
}}
