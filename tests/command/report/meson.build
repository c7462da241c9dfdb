executable('use_files', 'use_files.c', kwargs: quickly)
