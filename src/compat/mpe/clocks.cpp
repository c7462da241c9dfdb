#include "clocks.hpp"

#include <chrono>
#include <limits>

namespace iogauge::mpe {

double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double lead_of_rank_0(MPI_Comm world, size_t rounds) {
    int rank = 0;
    int ranks = 0;
    REAL(Comm_rank)(world, &rank);
    REAL(Comm_size)(world, &ranks);
    if (rank == 0) {
        for (int peer = 1; peer < ranks; ++peer) {
            for (size_t round = 0; round < rounds; ++round) {
                REAL(Recv)(nullptr, 0, MPI_BYTE, peer, 0, world, MPI_STATUS_IGNORE);
                const double reading = now();
                REAL(Send)(&reading, 1, MPI_DOUBLE, peer, 0, world);
            }
        }
        return 0;
    }
    // Rank 0 reads its clock between this rank's request and the reply, which bounds the difference between the two
    // clocks.
    double least = std::numeric_limits<double>::lowest();
    double most = std::numeric_limits<double>::max();
    for (size_t round = 0; round < rounds; ++round) {
        const double asked = now();
        double reading = 0;
        REAL(Sendrecv)(nullptr, 0, MPI_BYTE, 0, 0, &reading, 1, MPI_DOUBLE, 0, 0, world, MPI_STATUS_IGNORE);
        least = std::max(least, reading - now());
        most = std::min(most, reading - asked);
    }
    const bool is_the_same_clock = least <= 0 && most >= 0;
    return is_the_same_clock ? 0 : (least + most) / 2;
}

} // namespace iogauge::mpe
