#pragma once

static const long unknown_world = 0x123400005678;

int MPI_Init(int* argc, char*** argv);
// Returns the sum of its numbers, to show that they arrived.
int MPI_Send(const void* buffer, int count, long type, int dest, int tag, long comm);
int MPI_File_open(long comm, const char* name, int mode, long info, long* file);
int MPI_Finalize(void);
