# Stand-ins for other tools' libraries. They are installed below iogauge's own folders, where they hide no real one.
compat = {'include_directories': includes, 'gnu_symbol_visibility': 'inlineshidden'}
compat_headers = include_directories('../../include/iogauge/compat')

tlog_folder = get_option('libdir') / 'iogauge/compat'
libtlog = shared_library('tlog', 'tlog/tlog.cpp', install: true, install_dir: tlog_folder, kwargs: compat)
import('pkgconfig').generate(name: 'iogauge-tlog', description: 'The logging calls of the Omni OpenMP compiler',
  subdirs: 'iogauge/compat',
  libraries: ['-L${prefix}/' + tlog_folder, '-Wl,-rpath,${prefix}/' + tlog_folder, '-ltlog'])

subdir('mpe')
