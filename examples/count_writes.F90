! Counts the bytes that an array takes on disk.
! Build with: gfortran count_writes.F90 $(pkg-config --cflags --libs iogauge)
program count_writes
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  implicit none
#include "f90papi.h"
  character(*), parameter :: event = "iogauge:::POSIX_BYTES_WRITTEN:path=*.dat"
  real(real64) :: field(1000) = 1
  integer(int64) :: values(1)
  integer :: set = PAPI_NULL, status = PAPI_VER_CURRENT, unit

  call PAPIF_library_init(status)
  call check(status)
  call PAPIF_create_eventset(set, status)
  call check(status)
  call PAPIF_add_named_event(set, event, status)
  call check(status)

  call PAPIF_start(set, status)
  call check(status)
  open (newunit=unit, file="field.dat", form="unformatted", status="replace")
  write (unit) field
  close (unit)
  call PAPIF_stop(set, values, status)
  call check(status)

  print "(a, 1x, i0)", event, values(1)

contains

  subroutine check(code)
    integer, intent(in) :: code
    if (code < PAPI_OK) then
      write (error_unit, "(a, i0)") "PAPI: error ", code
      stop 1
    end if
  end subroutine
end program
