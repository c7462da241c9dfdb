executable('for_omni', 'for_omni.c', include_directories: compat_headers, link_with: libtlog, dependencies: threads,
  kwargs: quickly)
