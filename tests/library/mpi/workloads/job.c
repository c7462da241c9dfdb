#include "scenario.h"

#include <unistd.h>

// Each rank has its own 1000 bytes of the file.
static void files(void) {
    MPI_File file;
    MPI_Info info;
    MPI_Request request;
    const MPI_Offset own = 1000 * rank;
    MPI_Info_create(&info);
    MPI_Info_set(info, "access_style", "random");
    MPI_File_open(WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_write_at(file, own, out, 25, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_at_all(file, own + 100, out, 50, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_at_all_begin(file, own + 300, out, 50, MPI_INT);
    MPI_File_write_at_all_end(file, out, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, own + 500, out, 125, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);

    MPI_File_read_at(file, 1960, in, 50, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, own, in, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, own, in, 20, MPI_INT);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, own, in, 30, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(MPI_File_read_at(file, own, in, -1, MPI_INT, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_File_close(&file);

    EXPECT(MPI_File_open(WORLD, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != MPI_SUCCESS);
    if (rank == 0) {
        MPI_File_open(MPI_COMM_SELF, "ufs:private", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
        MPI_File_write(file, out, 3, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
}

static void exchange(void) {
    MPI_Sendrecv(out, 5, MPI_INT, other, 0, in, 5, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
}

static void await_file(const char* name) {
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static void announce(void) {
    printf("rank %d is process %d.\n", rank, getpid());
    fflush(stdout);
}

static void hang(void) {
    exchange();
    announce();
    if (rank == 0)
        MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Barrier(WORLD);
}

static void abort_when_told(void) {
    exchange();
    if (rank == 0)
        MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    await_file("go");
    MPI_Abort(WORLD, 3);
}

static void exit_early(void) {
    MPI_Bcast(out, 5, MPI_INT, 0, WORLD);
    exit(0);
}

static void exchange_when_told(void) {
    exchange();
    announce();
    await_file("go");
    exchange();
    exchange();
    printf("rank %d has exchanged.\n", rank);
    fflush(stdout);
    await_file("end");
}

int main(int argc, char** argv) {
    const struct Scenario scenarios[] = {
        {"files", files},     {"exchange", exchange},          {"hang", hang}, {"abort", abort_when_told},
        {"exit", exit_early}, {"sampled", exchange_when_told}, {NULL, NULL}};
    return play(scenarios, argv[argc - 1], MPI_THREAD_SINGLE);
}
