# The module file for sites leaves out the same programs.
excluded_programs = 'iogauge,sbatch,squeue,scontrol,ssh,sshd'

has_spank = meson.get_compiler('cpp').has_header('slurm/spank.h', required: get_option('slurm'))
optional_parts += {'Slurm\'s plug-in': has_spank}
if has_spank
  slurm_plug_in = shared_module('iogauge-slurm', 'plug_in.cpp',
    name_prefix: '',
    include_directories: includes,
    cpp_args: ['-DIOGAUGE_BINDIR_FROM_LIBDIR="@0@"'.format(bindir_from_libdir),
               '-DIOGAUGE_EXCLUDED_PROGRAMS="@0@"'.format(excluded_programs),
               '-DIOGAUGE_PLATFORM="@0@"'.format(has_platform_names ? '-${PLATFORM}' : '')],
    override_options: ['b_sanitize=none'],
    install: true)
endif
