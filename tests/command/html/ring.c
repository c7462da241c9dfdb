// Rank r sends (r + 1) * 1000 bytes to the next rank three times, and writes as many bytes to a shared file.
#include <mpi.h>

int main(int argc, char** argv) {
    static char out[16000], in[16000];
    int rank, size;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int bytes = (rank + 1) * 1000;
    for (int round = 0; round < 3; ++round)
        MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, 0, in, sizeof in, MPI_BYTE, (rank + size - 1) % size, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, rank * sizeof out, out, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
