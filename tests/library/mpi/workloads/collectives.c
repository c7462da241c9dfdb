// Arguments that the standard ignores are given as garbage, which crashes or aborts the job if it is read.
#include "scenario.h"

#define BOTH(blocking, nonblocking, ...)                                                                               \
    do {                                                                                                               \
        MPI_Request request;                                                                                           \
        MPI_##blocking(__VA_ARGS__);                                                                                   \
        MPI_##nonblocking(__VA_ARGS__, &request);                                                                      \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                                         \
    } while (0)

#define NO_TYPE MPI_DATATYPE_NULL

static const int counts[] = {2, 3};
static const int places[] = {0, 64};

// Rank 1 is the root. `in_place` must change no count.
static void within_a_group(int in_place) {
    const int is_root = rank == 1;
    const void* source = in_place ? MPI_IN_PLACE : out;
    const int root_in_place = in_place && is_root;
    MPI_Datatype own_type = in_place ? NO_TYPE : MPI_INT;
    MPI_Datatype member_type = root_in_place ? NO_TYPE : MPI_INT;
    MPI_Datatype root_type = is_root ? MPI_INT : NO_TYPE;
    const int* root_counts = is_root ? counts : NULL;
    const void* to_root = root_in_place ? MPI_IN_PLACE : out;
    void* from_root = root_in_place ? MPI_IN_PLACE : in;

    BOTH(Barrier, Ibarrier, WORLD);
    BOTH(Bcast, Ibcast, in, 3, MPI_INT, 1, WORLD);
    BOTH(Reduce, Ireduce, to_root, in, 4, MPI_INT, MPI_SUM, 1, WORLD);
    BOTH(Allreduce, Iallreduce, source, in, 5, MPI_INT, MPI_SUM, WORLD);
    BOTH(Scan, Iscan, source, in, 6, MPI_INT, MPI_SUM, WORLD);
    BOTH(Exscan, Iexscan, source, in, 7, MPI_INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter, Ireduce_scatter, source, in, counts, MPI_INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, source, in, 4, MPI_INT, MPI_SUM, WORLD);
    BOTH(Gather, Igather, to_root, root_in_place ? 99 : 2, member_type, in, 2, root_type, 1, WORLD);
    BOTH(Gatherv, Igatherv, to_root, counts[rank], member_type, in, root_counts, places, root_type, 1, WORLD);
    BOTH(Scatter, Iscatter, out, 2, root_type, from_root, root_in_place ? 99 : 2, member_type, 1, WORLD);
    BOTH(Scatterv, Iscatterv, out, root_counts, places, root_type, from_root, counts[rank], member_type, 1, WORLD);
    BOTH(Allgather, Iallgather, source, in_place ? 99 : 3, own_type, in, 3, MPI_INT, WORLD);
    BOTH(Allgatherv, Iallgatherv, source, counts[rank], own_type, in, counts, places, MPI_INT, WORLD);
    BOTH(Alltoall, Ialltoall, source, in_place ? 99 : 4, own_type, in, 4, MPI_INT, WORLD);

    const int pairs[] = {1 + rank, 2 + rank};
    const int* sent = in_place ? NULL : pairs;
    BOTH(Alltoallv, Ialltoallv, source, sent, places, own_type, in, pairs, places, MPI_INT, WORLD);

    // Every block has 8 bytes. In place, MPICH 4.0's Ialltoallw fails if their types differ.
    const int items[] = {rank ? 4 : 1, rank ? 1 : 4};
    MPI_Datatype types[] = {rank ? MPI_SHORT : MPI_DOUBLE, rank ? MPI_DOUBLE : MPI_SHORT};
    const int twos[] = {2, 2};
    MPI_Datatype alike[] = {MPI_INT, MPI_INT};
    if (in_place)
        BOTH(Alltoallw, Ialltoallw, source, NULL, NULL, NULL, in, twos, places, alike, WORLD);
    else
        BOTH(Alltoallw, Ialltoallw, source, items, places, types, in, items, places, types, WORLD);
}

static void two_buffers(void) {
    within_a_group(0);
}

static void one_buffer(void) {
    within_a_group(1);
}

// With three ranks: 0 and 1 face 2. Rank 0 is the root.
static void between_groups(void) {
    MPI_Comm group;
    MPI_Comm inter;
    const int alone = rank == 2;
    const int root = (int[]){MPI_ROOT, MPI_PROC_NULL, 0}[rank];
    MPI_Comm_split(WORLD, alone, rank, &group);
    MPI_Intercomm_create(group, 0, WORLD, alone ? 0 : 2, 0, &inter);
    MPI_Bcast(in, 3, MPI_INT, root, inter);
    MPI_Reduce(out, in, 4, MPI_INT, MPI_SUM, root, inter);
    MPI_Gather(out, 5, MPI_INT, in, 5, MPI_INT, root, inter);
    MPI_Scatter(out, 6, MPI_INT, in, 6, MPI_INT, root, inter);
    MPI_Allgather(out, 7, MPI_INT, in, 7, MPI_INT, inter);
    MPI_Alltoall(out, 8, MPI_INT, in, 8, MPI_INT, inter);
    if (rank == 1)
        MPI_Send(out, 9, MPI_INT, 0, 0, inter);
    if (alone)
        MPI_Recv(in, 9, MPI_INT, 1, 0, inter, MPI_STATUS_IGNORE);
}

static void neighbours(void) {
    MPI_Comm line;
    MPI_Comm arrow;
    MPI_Comm pair;
    const MPI_Aint offsets[] = {0, 64};
    MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    const int one = 1;
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    MPI_Dist_graph_create_adjacent(WORLD, rank, &other, &one, other, &other, &one, MPI_INFO_NULL, 0, &arrow);
    MPI_Graph_create(WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &pair);

    const int along_line[] = {rank ? 3 : 9, rank ? 9 : 3};
    BOTH(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, out, along_line, places, MPI_INT, in, along_line, places, MPI_INT,
         line);
    BOTH(Neighbor_alltoall, Ineighbor_alltoall, out, 4, MPI_INT, in, 4, MPI_INT, arrow);
    BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, out, counts, offsets, types, in, counts, offsets, types, arrow);
    BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, out, counts[rank], MPI_INT, in, &counts[other], places, MPI_INT,
         pair);
}

static void one_sided(void) {
    MPI_Win window;
    MPI_Request requests[4];
    int* memory = NULL;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);
    if (rank == 0) {
        MPI_Put(out, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Put(out, 9, MPI_INT, MPI_PROC_NULL, 0, 9, MPI_INT, window);
        MPI_Get(in, 2, MPI_INT, 1, 10, 2, MPI_INT, window);
        MPI_Accumulate(out, 3, MPI_INT, 1, 20, 3, MPI_INT, MPI_SUM, window);
        MPI_Get_accumulate(out, 4, MPI_INT, in + 30, 4, MPI_INT, 1, 30, 4, MPI_INT, MPI_SUM, window);
        MPI_Get_accumulate(out, 5, MPI_INT, in + 40, 5, MPI_INT, 1, 40, 5, MPI_INT, MPI_NO_OP, window);
        MPI_Fetch_and_op(out, in + 50, MPI_INT, 1, 50, MPI_SUM, window);
        MPI_Fetch_and_op(NULL, in + 51, MPI_INT, 1, 51, MPI_NO_OP, window);
        MPI_Compare_and_swap(out, out + 1, in + 60, MPI_INT, 1, 60, window);
        MPI_Rput(out, 6, MPI_INT, 1, 70, 6, MPI_INT, window, &requests[0]);
        MPI_Rget(in + 80, 7, MPI_INT, 1, 80, 7, MPI_INT, window, &requests[1]);
        MPI_Raccumulate(out, 8, MPI_INT, 1, 90, 8, MPI_INT, MPI_SUM, window, &requests[2]);
        MPI_Rget_accumulate(out, 9, MPI_INT, in + 100, 9, MPI_INT, 1, 100, 9, MPI_INT, MPI_SUM, window, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

int main(int argc, char** argv) {
    const struct Scenario scenarios[] = {{"two_buffers", two_buffers},       {"in_place", one_buffer},
                                         {"between_groups", between_groups}, {"neighbours", neighbours},
                                         {"one_sided", one_sided},           {NULL, NULL}};
    return play(scenarios, argv[argc - 1], MPI_THREAD_SINGLE);
}
