"""Asks for functions by name, as programs do to learn what the system offers, and calls some that it finds."""

import ctypes
import os

NAMES = """
    MPI_Init MPI_Init_thread MPI_Initialized MPI_Finalize MPI_Comm_rank MPI_Allreduce MPI_Allreduce_c MPI_Bcast_c
    MPI_File_open PMPI_Init mpi_init_ PAPI_library_init io_submit io_uring_submit omp_get_thread_num __asan_init
    open open64 openat2 stat fstatat64 __xstat statx closefrom close_range copy_file_range pidfd_spawn aio_read
"""

process = ctypes.CDLL(None, use_errno=True)
answers = "".join(f"{name} {hasattr(process, name)}\n" for name in NAMES.split()).encode()
print(answers.decode())
descriptor = process.open(b"result", os.O_WRONLY | os.O_CREAT, 0o644)
print(descriptor, process.write(descriptor, answers, len(answers)), process.close(descriptor))
print(process.open(b"missing", os.O_RDONLY), os.strerror(ctypes.get_errno()))
