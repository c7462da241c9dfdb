papi_source = get_option('papi_source')
if papi_source == ''
  papi_source = subproject('papi').get_variable('source')
endif
papi_source = meson.project_source_root() / papi_source
if import('fs').is_dir(papi_source / 'src')
  papi_source = papi_source / 'src'
endif

papi_builder = files('build_papi.py')
papi_version = run_command(python, papi_builder, 'version', papi_source, check: true).stdout().strip()
papi_soname = 'libpapi.so.' + papi_version
if papi_version.version_compare('>=7.1')
  find_program('perl') # PAPI writes its Fortran headers with it.
endif
pfm_prefix = meson.get_compiler('c').has_header('perfmon/pfmlib.h') ? '/usr' : ''

papi_libraries = [papi_soname, 'libsde.so'] + (pfm_prefix == '' ? ['libpfm.so.4'] : [])
papi_headers = ['papi.h', 'papiStdEventDefs.h', 'fpapi.h', 'f77papi.h', 'f90papi.h', 'sde_lib.h', 'sde_lib.hpp']
if papi_version.version_compare('>=7.2')
  # This header includes the presets of each component that has some, as cuda does.
  papi_headers += 'papi_components_config_event_defs.h'
  foreach component : get_option('papi_components')
    name = component.split('/')[-1]
    presets = 'papi_@0@_std_event_defs.h'.format(name)
    papi_headers += import('fs').is_file(papi_source / 'components' / name / presets) ? [presets] : []
  endforeach
endif
papi_tools = ['papi_avail', 'papi_clockres', 'papi_command_line', 'papi_component_avail', 'papi_cost', 'papi_decode',
              'papi_error_codes', 'papi_event_chooser', 'papi_hardware_avail', 'papi_mem_info', 'papi_multiplex_cost',
              'papi_native_avail', 'papi_version', 'papi_xml_event_info']

papi_destinations = []
foreach group : [[papi_libraries, 'libdir'], [papi_headers, 'includedir'], [papi_tools, 'bindir']]
  foreach name : group[0]
    papi_destinations += get_option(group[1])
  endforeach
endforeach

papi_build = custom_target('papi',
  output: papi_libraries + papi_headers + papi_tools,
  command: [python, papi_builder, 'build', papi_source, '--work', '@PRIVATE_DIR@', '--library', iogauge_library,
            '--libdir-from-bindir', libdir_from_bindir, '--pfm-prefix=' + pfm_prefix,
            '--cc', meson.get_compiler('c').cmd_array()[-1],
            '--components=' + ' '.join(get_option('papi_components')), '--outputs', '@OUTPUT@'],
  depend_files: files('vector.c', 'Rules.iogauge', '../include/iogauge/provider.h'),
  install: true,
  install_dir: papi_destinations)
install_symlink('libpapi.so', pointing_to: papi_soname, install_dir: get_option('libdir'))
# Without the run path, a program would load the system's libpapi, which has the same soname.
import('pkgconfig').generate(name: 'papi', description: 'PAPI with the iogauge component', version: papi_version,
  libraries: ['-L${libdir}', '-Wl,-rpath,${libdir}', '-lpapi'])

# As a user's program gets it: -lpapi and nothing else.
papi_folder = meson.current_build_dir()
papi = declare_dependency(
  sources: papi_build[papi_libraries.length()],
  compile_args: ['-isystem', papi_folder],
  link_args: ['-L' + papi_folder, '-Wl,-rpath,' + papi_folder, '-lpapi'])
