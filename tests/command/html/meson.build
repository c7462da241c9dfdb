if not has_page or 'openmpi' not in mpi_libraries
  test('html', find_program('sh'), args: [skipped, 'it needs D3 and Open MPI'])
  subdir_done()
endif

page_programs = [
  product,
  executable('invent_job', 'invent_job.cpp', dependencies: reader, kwargs: quickly),
  executable('writer', 'writer.c', c_args: '-g', include_directories: public_headers, dependencies: dependency('dl'),
    kwargs: quickly),
  executable('ring', 'ring.c', dependencies: mpi_libraries['openmpi'], kwargs: quickly)]

foreach name, cases : {'html': ['Serial', 'Parallel', 'Sparse', 'Large'], 'html darshan': ['Imported'],
                       'html million': ['Million']}
  test(name, python, args: [files('page_test.py'), cases], env: python_harness, depends: page_programs,
    suite: name == 'html million' ? 'full' : [], timeout: 900)
endforeach
