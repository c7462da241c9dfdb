project('papi')
source = meson.current_source_dir()
