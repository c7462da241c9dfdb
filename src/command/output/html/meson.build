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
has_page = get_option('html').require(fs.is_file(d3_script) and fs.is_file(d3_licence),
  error_message: 'D3 was not found; install node-d3, or name a d3.min.js with -Dd3=FILE').allowed()
optional_parts += {'HTML report (D3)': has_page}

if has_page
  # Each script comes after those that it imports.
  page_scripts = files('page/data.js', 'page/format.js', 'page/elements.js', 'page/table.js', 'page/chart.js',
    'page/overview.js', 'page/time.js', 'page/heat.js', 'page/sizes.js', 'page/mpi.js', 'page/listings.js',
    'page/main.js')
  reader_sources += files('charts.cpp', 'data.cpp', 'listings.cpp', 'page.cpp')
  reader_sources += custom_target('page', output: 'generated_page.cpp',
    input: ['embed.py', 'page/page.html', 'page/page.css', d3_script, d3_licence, page_scripts],
    command: [python, '@INPUT@', '--output', '@OUTPUT@'])
else
  reader_sources += files('no_page.cpp')
endif
