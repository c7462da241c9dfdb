// Uses MPE's logging calls alone, on two ranks. Usage: user ROUNDS [RESULT_OF_FINISHING]
#include <mpe.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

static void log_cargo(int write_start, int write_final, int numbers, int rank) {
    MPE_LOG_BYTES bytes;
    int position = 0;
    MPE_Log_pack(bytes, &position, 's', 7, "out.dat");
    MPE_Log_pack(bytes, &position, 'l', 1, &(int64_t){5000000000 + rank});
    MPE_Log_pack(bytes, &position, 'h', 2, (int16_t[]){3, -4});
    EXPECT(MPE_Log_pack(bytes, &position, 'E', 2, (double[]){1, 2}) == MPE_LOG_PACK_FAIL);
    EXPECT(MPE_Log_pack(bytes, &position, 'f', 1, &(float){1}) == MPE_Log_PACK_FAIL && position == 21);
    MPE_Log_bare_event(write_start);
    MPE_Log_event(write_final, 0, bytes);

    position = 0;
    MPE_Log_pack(bytes, &position, 'd', 1, &(int){-7});
    MPE_Log_pack(bytes, &position, 'x', 1, &(int){0xabcdef});
    MPE_Log_pack(bytes, &position, 'X', 1, &(int64_t){0x1122334455667788});
    MPE_Log_pack(bytes, &position, 'e', 1, &(float){1.5F});
    MPE_Log_pack(bytes, &position, 'E', 1, &(double){2.25});
    MPE_Log_info_event(numbers, bytes);
}

int main(int count, char** arguments) {
    int rank = 0;
    int start = 0;
    int final = 0;
    int numbers = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    EXPECT(MPE_Initialized_logging() == 0 && MPE_Start_log() == MPE_LOG_NOT_INITIALIZED);
    EXPECT(MPE_Describe_state(8, 9, "early", "red") == MPE_LOG_NOT_INITIALIZED);
    EXPECT(MPE_Init_log() == MPE_LOG_OK && MPE_Initialized_logging() == 1);
    MPE_Log_get_state_eventIDs(&start, &final);
    MPE_Log_get_solo_eventID(&numbers);
    EXPECT(start == 600 && final == 601 && numbers == 5000 && MPE_Log_get_event_number() == 602);

    // Numbers of its own, as the oldest programs have, and logged before they are described.
    MPE_Log_event(1, 0, NULL);
    if (rank == 1) {
        MPE_Describe_state(1, 2, "outer", "red:vlines3");
        MPE_Describe_info_state(start, final, "write", "navy blue", "file=%s bytes=%l fds=%h %h");
        MPE_Describe_comm_event(MPI_COMM_WORLD, numbers, "numbers", "", "d=%d x=%x X=%X e=%e E=%E");
        MPE_Describe_event(5001, "a name that is longer than thirty-one bytes", "white");
    }
    log_cargo(start, final, numbers, rank);
    MPE_Stop_log();
    MPE_Log_bare_event(5002);
    MPE_Init_log();
    MPE_Log_comm_event(MPI_COMM_SELF, 5003, NULL);
    MPE_Log_sync_clocks();
    for (int round = atoi(arguments[1]); round > 0; --round)
        MPE_Log_bare_event(5001);

    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPE_Log_send(MPI_PROC_NULL, 0, 0);
    if (rank == 0) {
        MPE_Log_send(1, 5, 4);
        MPE_Log_comm_send(reversed, 0, 6, 8);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPE_Log_receive(0, 5, 4);
        MPE_Log_comm_receive(reversed, 1, 6, 8);
    }
    MPE_Log_event(2, 0, NULL);

    EXPECT(MPE_Finish_log("user") == (count > 2 ? atoi(arguments[2]) : MPE_LOG_OK));
    EXPECT(MPE_Finish_log("again") == MPE_LOG_OK && MPE_Initialized_logging() == 2);
    if (rank == 0)
        puts(MPE_Log_merged_logfilename());
    return MPI_Finalize();
}
