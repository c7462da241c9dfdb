! MPE's Fortran calls, with MPI's calls logged around them.
      program logged
      implicit none
      include 'mpif.h'
      include 'mpe_logf.h'
      integer :: error, rank, first, last, solo, position
      character(len=32) :: bytes
      character(len=20) :: name = 'padded'

      call MPI_Init(error)
      call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
      if (MPE_Initialized_logging() /= 1) stop 1
      error = MPE_Log_get_state_eventIDs(first, last)
      error = MPE_Log_get_solo_eventID(solo)
      error = MPE_Describe_state(first, last, name, 'red')
      error = MPE_Describe_info_event(solo, 'tick', 'blue', 'n=%d')
      error = MPE_Log_event(first, 0, ' ')
      position = 0
      error = MPE_Log_pack(bytes, position, 'd', 1, rank + 40)
      if (MPE_Log_event(solo, 0, bytes) /= MPE_LOG_OK) stop 2
      call MPI_Sendrecv_replace(position, 1, MPI_INTEGER, 1 - rank, 9,
     &    1 - rank, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
      error = MPE_Log_bare_event(last)
      call MPI_Finalize(error)
      end
