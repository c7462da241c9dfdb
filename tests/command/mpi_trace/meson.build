catch2_settings += {'command/mpi_trace': {'sources': files('walk.cpp')}}

foreach name, mpi : mpi_for_workloads
  executable('planted_' + name, 'workloads/planted.c', dependencies: mpi, kwargs: quickly)
endforeach
