# What knows no MPI is compiled once.
mpe_common = static_library('mpe_common', clog2_encoding, 'local_log.cpp', kwargs: compat)
mpe_sources = files('clocks.cpp', 'communicators.cpp', 'forms.cpp', 'log.cpp', 'merge.cpp', 'real_mpi.cpp', 'settings.cpp')
lmpe_by_hand = files('call.cpp', 'messages.cpp')
lmpe_sources = [lmpe_by_hand, custom_target('lmpe_states', output: 'generated_states.cpp',
  command: [python, '-B', files('../../../events/generate_mpe.py'), '@OUTPUT@'],
  depend_files: [table_reader, files('../../../events/mpi.tsv'), lmpe_by_hand])]
mpe_includes = declare_dependency(include_directories: '.')

# Both MPIs' libraries have the same names, so each pair needs a folder of its own.
mpe_libraries = {}
foreach name, mpi : mpi_libraries
  mpe_folder = get_option('libdir') / 'iogauge/compat' / name
  mpe = compat + {'dependencies': [mpi, threads, mpe_includes], 'link_with': mpe_common, 'install': true,
                  'install_dir': mpe_folder, 'install_rpath': '$ORIGIN', 'link_args': '-Wl,-Bsymbolic-functions'}
  subdir(name)
  foreach package, libraries : {'mpe': ['-lmpe'], 'lmpe': ['-llmpe', '-lmpe']}
    import('pkgconfig').generate(name: 'iogauge-@0@-@1@'.format(package, name), subdirs: 'iogauge/compat',
      description: 'MPE\'s logging calls' + (package == 'lmpe' ? ', and logging of every MPI call' : ''),
      libraries: ['-L${prefix}/' + mpe_folder, '-Wl,-rpath,${prefix}/' + mpe_folder, libraries])
  endforeach
endforeach
