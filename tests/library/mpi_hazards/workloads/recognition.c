// The argument names the scenario. It takes two ranks, and "past-the-end" a file "short" of 100 bytes.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char buffer[4096];

static void exchange(int rank) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(buffer, 100, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        MPI_Send(buffer, 100, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    } else {
        MPI_Irecv(buffer, sizeof buffer, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(MPI_IN_PLACE, buffer, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

static void read_past_the_end(int rank) {
    MPI_File file;
    MPI_Datatype every_other;
    MPI_File_open(MPI_COMM_WORLD, "short", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_read_at_all(file, 10, buffer, sizeof buffer, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, 60, buffer, sizeof buffer, MPI_BYTE);
    MPI_File_read_at_all_end(file, buffer, MPI_STATUS_IGNORE);
    // Of the file's 25 integers, rank 0 sees 13 and rank 1 sees 12.
    MPI_Type_create_resized(MPI_INT, 0, 8, &every_other);
    MPI_Type_commit(&every_other);
    MPI_File_set_view(file, 4L * rank, MPI_INT, every_other, "native", MPI_INFO_NULL);
    MPI_File_read_all(file, buffer, 1000, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void write_file(const char* name, size_t size) {
    FILE* file = fopen(name, "a");
    fwrite(buffer, 1, size, file);
    fclose(file);
}

static int at_finalize(MPI_Comm comm, int key, void* value, void* state) {
    (void)comm, (void)key, (void)value, (void)state;
    write_file("by-attribute", 100);
    usleep(500000);
    return MPI_Barrier(MPI_COMM_WORLD);
}

static FILE* log_file;

static void add_and_log(void* from, void* into, int* count, MPI_Datatype* type) {
    (void)from, (void)into, (void)count, (void)type;
    fwrite(buffer, 1, 20, log_file);
    fflush(log_file);
}

static void on_alarm(int signal) {
    (void)signal;
    write_file("by-signal", 3);
}

static void call_back(int rank) {
    int key = 0;
    MPI_Op add;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    log_file = fopen("by-operation", "a");
    MPI_Op_create(add_and_log, 1, &add);
    MPI_Reduce(buffer, buffer + 8, 1, MPI_INT, add, 0, MPI_COMM_WORLD);
    // Rank 0 cannot leave the broadcast before its handler has run.
    if (rank == 0) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
        ualarm(200000, 0);
    }
    while (rank == 1 && access("by-signal", F_OK) != 0)
        usleep(10000);
    MPI_Bcast(buffer, 1, MPI_CHAR, 1, MPI_COMM_WORLD);
}

int main(int count, char** words) {
    int rank = 0;
    MPI_Comm relatives;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&relatives);
    if (strcmp(words[1], "exchange") == 0)
        exchange(rank);
    else if (strcmp(words[1], "past-the-end") == 0)
        read_past_the_end(rank);
    else if (strcmp(words[1], "call-back") == 0)
        call_back(rank);
    else if (relatives == MPI_COMM_NULL)
        MPI_Comm_spawn(words[0], words + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &relatives, MPI_ERRCODES_IGNORE);
    if (relatives != MPI_COMM_NULL)
        MPI_Comm_disconnect(&relatives);
    return MPI_Finalize();
}
