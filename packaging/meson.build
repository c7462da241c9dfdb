shared_files = get_option('datadir') / 'iogauge'
install_data('iogauge.bash', rename: 'iogauge', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('slurm-epilog', install_dir: shared_files, install_mode: 'rwxr-xr-x')

# Module files find the prefix from their own place, so that it can be moved.
module_folder = shared_files / 'modulefiles'
module_values = {
  'excluded': excluded_programs,
  'platform': has_platform_names ? '-\\${PLATFORM}' : '',
  'bindir': run_command(path_between, get_option('prefix') / module_folder, bindir, check: true).stdout(),
  'libdir': run_command(path_between, get_option('prefix') / module_folder, libdir, check: true).stdout(),
}
foreach name : ['iogauge', 'iogauge-site']
  configure_file(input: name + '.module', output: name, configuration: module_values, install_dir: module_folder)
endforeach

if meson.can_run_host_binaries()
  man_page = custom_target('man_page', output: 'iogauge.1', capture: true,
    command: [python, '-B', files('make_man_page.py'), command],
    install: true, install_dir: get_option('mandir') / 'man1')
endif

# Laid out as in the source, so that the pages' links hold.
manual = get_option('datadir') / 'doc/iogauge'
install_data('../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md', '../LICENSE', install_dir: manual)
install_data('../events/openmp.tsv', install_dir: manual / 'events')
install_data('../events/layers/README.md', install_dir: manual / 'events/layers')
install_subdir('../docs', install_dir: manual)
install_subdir('../examples', install_dir: manual)
