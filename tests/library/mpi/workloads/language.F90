! The same calls as language.c, through each of Fortran's three bindings.
program language
#if defined(BINDING_mpi_f08)
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
#elif defined(BINDING_mpi)
    use mpi
    implicit none
    integer :: requests(2)
#else
    implicit none
    include 'mpif.h'
    integer :: requests(2)
#endif
    integer :: rank, error
    integer, asynchronous :: out(10) = 0, in(20)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    if (rank == 0) then
        call MPI_Send(out, 10, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
    else
        call MPI_Recv(in, 20, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end if
    call MPI_Irecv(in, 20, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(out, 3, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    out(1:2) = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 4, MPI_INTEGER, MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
    if (any(out(1:2) /= 3)) stop 1
end program
