# Each view is defined in the file of its name. `--help` and the reference list them in this order.
views = ['summary', 'files', 'folders', 'filesystems', 'processes', 'operations', 'timeline',
         'datasets', 'mpi', 'sites', 'regions', 'findings', 'stripes']

foreach view : views
  reader_sources += files(view + '.cpp')
  view_list += 'VIEW(@0@)'.format(view)
endforeach
reader_sources += files('file_counters.cpp', 'gaps.cpp', 'job.cpp', 'notes.cpp', 'places.cpp', 'report.cpp',
                        'view.cpp')
subdir('tools')
