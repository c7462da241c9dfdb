for_omni = executable('for_omni', 'for_omni.c', include_directories: compat_headers, link_with: libtlog,
  dependencies: threads, kwargs: quickly)
test('tlog', python, args: files('tlog_test.py'), env: trace_environment, depends: [trace_tools, for_omni], timeout: 600)
