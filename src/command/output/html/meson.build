fs = import('fs')
d3_script = '/usr/share/nodejs/d3/dist/d3.min.js'
d3_licence = '/usr/share/doc/node-d3/copyright'
if get_option('d3') != ''
  d3_script = meson.project_source_root() / get_option('d3')
  d3_licence = fs.parent(d3_script) / 'LICENSE'
  if not fs.is_file(d3_licence)
    d3_licence = fs.parent(fs.parent(d3_script)) / 'LICENSE'
  endif
  if not fs.is_file(d3_script) or not fs.is_file(d3_licence)
    error('-Dd3 must name a d3.min.js that has its LICENSE beside it or one folder up')
  endif
endif
esbuild = find_program('esbuild', required: false)
can_bundle = esbuild.found() and fs.is_file(d3_script) and fs.is_file(d3_licence)
# A release tarball carries the finished page, so that a cluster needs neither esbuild nor D3.
has_page = get_option('html').require(can_bundle or fs.is_file('bundled_page.cpp'),
  error_message: 'it needs esbuild, and D3 from node-d3 or -Dd3=FILE').allowed()
optional_parts += {'HTML report (D3)': has_page}

if not has_page
  reader_sources += files('no_page.cpp')
  subdir_done()
endif

reader_sources += files('charts.cpp', 'data.cpp', 'listing.cpp', 'listings.cpp', 'lower_bounds.cpp', 'page.cpp',
                        'short_names.cpp')
if can_bundle
  reader_sources += custom_target('page', input: ['embed.py', d3_script, d3_licence], output: 'generated_page.cpp',
    depfile: 'generated_page.d',
    command: [python, '@INPUT0@', esbuild, '@INPUT1@', '@INPUT2@', '@OUTPUT@', '--depfile', '@DEPFILE@'])
  meson.add_dist_script('sh', '-c', 'cd "$MESON_PROJECT_DIST_ROOT/src/command/output/html" && exec "$@"', 'sh',
    python.full_path(), 'embed.py', esbuild.full_path(), d3_script, d3_licence, 'bundled_page.cpp')
else
  reader_sources += files('bundled_page.cpp')
endif
