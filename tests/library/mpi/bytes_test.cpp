// The rules of docs/mpi-bytes.md. An integer has 4 bytes.
#include "library/mpi/launch.hpp"

#include <catch2/catch.hpp>

namespace iogauge::test {
namespace {

Measured play(const TempDir& dir, const std::string& program, const std::string& scenario, int ranks = 2) {
    return measure_job(dir, {workload(program), scenario}, ranks);
}

Expected with_nonblocking_forms(const Expected& blocking) {
    Expected both = blocking;
    for (const auto& [name, counts] : blocking)
        both["I" + std::string(1, static_cast<char>(std::tolower(name[0]))) + name.substr(1)] = counts;
    return both;
}

Expected language_transfers() {
    return {{"Send", {{1, 40, 0}, {}}},   {"Recv", {{}, {1, 0, 40}}}, {"Irecv", {{1, 0, 12}}},
            {"Isend", {{1, 12, 0}}},      {"Waitall", {{1}}},         {"Allreduce", {{1, 8, 8}}},
            {"Allgather", {{1, 16, 32}}}, {"Finalize", {{1}}}};
}

TEST_CASE("each binding's calls count once, and its sentinels keep their meaning", "[bytes][mpich][openmpi]") {
    const std::string language = GENERATE("c", "cpp", "mpif_h", "mpi", "mpi_f08");
    CAPTURE(language);
    Expected expected = language_transfers();
    expected.insert({{"Init", {{1}}}, {"Comm_rank", {{1}}}});
    if (language == "cpp")
        expected.insert({{"Comm_create_errhandler", {{1}}}, {"Comm_set_errhandler", {{1}}}, {"Ssend", {{1}}}});
    const TempDir dir;

    const Measured job = measure_job(dir, {workload(language)});

    check_counts(job, expected);
    CHECK(job.rows({"--view", "mpi"}).size() == expected.size());
    CHECK(messages_in(job) == Messages{{0, 1, 2, 52}, {1, 0, 1, 12}});
}

TEST_CASE("mpi4py's calls count once", "[bytes][openmpi]") {
    const TempDir dir;
    const Measured job = measure_job(dir, {"/usr/bin/python3", source("tests/library/mpi/workloads/language.py")});
    check_counts(job, language_transfers());
}

TEST_CASE("level count gives calls and bytes, and no times", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    const Measured job = measure_job(dir, {workload("c")}, 2, {"--level", "count"});
    check_counts(job, language_transfers());
    for (const CsvRow& row : job.rows({"--view", "mpi"}))
        CHECK(std::atof(row.at("seconds").c_str()) == 0);
}

TEST_CASE("a send counts its type's size, and a receive what arrived", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    const Measured job = play(dir, "messages", "blocking");
    check_counts(job, {{"Send", {{2, 48, 0}, {1, 0, 0}}},
                       {"Ssend", {{1, 20, 0}, {}}},
                       {"Bsend", {{1, 28, 0}, {}}},
                       {"Recv", {{1, 0, 0}, {3, 0, 48 + 20}}},
                       {"Probe", {{}, {1}}},
                       {"Mrecv", {{}, {1, 0, 28}}},
                       {"Sendrecv", {{1, 40, 44}, {1, 44, 40}}},
                       {"Sendrecv_replace", {{1, 12, 0}, {1, 0, 12}}}});
    CHECK(messages_in(job) == Messages{{0, 1, 5, 48 + 20 + 28 + 40 + 12}, {1, 0, 1, 44}});
}

TEST_CASE("a receive's bytes go to the call that posted it, however it completes", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    check_counts(play(dir, "messages", "completions"), {{"Irecv", {{10 + 200 + 1, 0, 4 * 1023 + 400}}},
                                                        {"Rsend", {{10, 4 * 1023, 0}}},
                                                        {"Isend", {{100, 400, 0}}},
                                                        {"Cancel", {{1}}},
                                                        {"Issend", {{1, 32, 0}}},
                                                        {"Imrecv", {{1, 0, 32}}}});
}

TEST_CASE("a persistent request counts at each start", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    const Measured job = play(dir, "messages", "persistent");
    check_counts(job, {{"Send_init", {{2}}},
                       {"Startall", {{3, 3 * 24, 3 * 48}, {3, 3 * 48, 3 * 24}}},
                       {"Start", {{3, 300'000, 0}, {3, 0, 300'000}}}});
    CHECK(messages_in(job) == Messages{{0, 1, 6, 300'072}, {1, 0, 3, 144}});
}

TEST_CASE("a freed handle's size and ranks are forgotten", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    const Measured job = play(dir, "messages", "reuse");
    check_counts(job, {{"Send", {{2, 8 + 16, 0}, {2, 4 + 12, 0}}},
                       {"Recv", {{2, 0, 16}, {2, 0, 24}}},
                       {"Bcast", {{4, 24, 16}, {4, 16, 24}}}});
    CHECK(messages_in(job) == Messages{{0, 1, 2, 24}, {1, 0, 2, 16}});
}

TEST_CASE("a failed call counts, but moves nothing", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    check_counts(play(dir, "messages", "failures"), {{"Send", {{2}}},
                                                     {"Bcast", {{1}}},
                                                     {"Wait", {{1}}},
                                                     {"Waitall", {{2}}},
                                                     {"Ssend", {{2, 20, 0}}},
                                                     {"Irecv", {{2, 0, 12}}}});
}

TEST_CASE("after a jump out of an error handler, MPI calls and I/O are the program's again",
          "[bytes][mpich][openmpi]") {
    const TempDir dir;
    const Measured job = play(dir, "messages", "jump");
    check_counts(job, {{"Send", {{2}}}, {"Barrier", {{1}}}});
    CHECK(job.file(dir / "after").number("bytes_written") == 10);
}

TEST_CASE("threads count at once, and complete one another's requests", "[bytes][mpich][openmpi]") {
    constexpr int conversation = 2 * 50 * (4 + 8 + 12 + 16);
    const TempDir dir;
    const Measured job = play(dir, "messages", "threads");
    check_counts(job, {{"Send", {{8, 32, 0}}},
                       {"Wait", {{8}}},
                       {"Waitall", {{400}}},
                       {"Isend", {{400, conversation, 0}}},
                       {"Irecv", {{408, 0, conversation + 32}}}});
    CHECK(messages_in(job) == Messages{{0, 1, 408, conversation + 32}, {1, 0, 408, conversation + 32}});
}

TEST_CASE("a large-count form counts under its plain name, in 64 bits", "[bytes][mpich]") {
    const TempDir dir;
    check_counts(play(dir, "messages", "large_counts"), {{"Send", {{1, 20, 0}, {}}},
                                                         {"Recv", {{}, {1, 0, 20}}},
                                                         {"Allgatherv", {{1, 8, 20}, {1, 12, 20}}},
                                                         {"Bcast", {{1, int64_t{5} << 30, 0}}}});
}

TEST_CASE("collectives count the caller's buffers, in place or not", "[bytes][mpich][openmpi]") {
    const std::string scenario = GENERATE("two_buffers", "in_place");
    CAPTURE(scenario);
    const TempDir dir;
    const Measured job = play(dir, "collectives", scenario);
    check_counts(job, with_nonblocking_forms({{"Barrier", {{1}}},
                                              {"Bcast", {{1, 0, 12}, {1, 12, 0}}},
                                              {"Reduce", {{1, 16, 0}, {1, 16, 16}}},
                                              {"Allreduce", {{1, 20, 20}}},
                                              {"Scan", {{1, 24, 24}}},
                                              {"Exscan", {{1, 28, 0}, {1, 28, 28}}},
                                              {"Reduce_scatter", {{1, 20, 8}, {1, 20, 12}}},
                                              {"Reduce_scatter_block", {{1, 32, 16}}},
                                              {"Gather", {{1, 8, 0}, {1, 8, 16}}},
                                              {"Gatherv", {{1, 8, 0}, {1, 12, 20}}},
                                              {"Scatter", {{1, 0, 8}, {1, 16, 8}}},
                                              {"Scatterv", {{1, 0, 8}, {1, 20, 12}}},
                                              {"Allgather", {{1, 12, 24}}},
                                              {"Allgatherv", {{1, 8, 20}, {1, 12, 20}}},
                                              {"Alltoall", {{1, 32, 32}}},
                                              {"Alltoallv", {{1, 12, 12}, {1, 20, 20}}},
                                              {"Alltoallw", {{1, 16, 16}}}}));
    CHECK(messages_in(job).empty());
}

TEST_CASE("on an intercommunicator, blocks and ranks are those of the remote group", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    const Measured job = play(dir, "collectives", "between_groups", 3);
    check_counts(job,
                 {{"Bcast", {{1, 12, 0}, {1}, {1, 0, 12}}},
                  {"Reduce", {{1, 0, 16}, {1}, {1, 16, 0}}},
                  {"Gather", {{1, 0, 20}, {1}, {1, 20, 0}}},
                  {"Scatter", {{1, 24, 0}, {1}, {1, 0, 24}}},
                  {"Allgather", {{1, 28, 28}, {1, 28, 28}, {1, 28, 56}}},
                  {"Alltoall", {{1, 32, 32}, {1, 32, 32}, {1, 64, 64}}},
                  {"Send", {{}, {1, 36, 0}, {}}},
                  {"Recv", {{}, {}, {1, 0, 36}}}},
                 3);
    CHECK(messages_in(job) == Messages{{1, 2, 1, 36}});
}

TEST_CASE("a neighbourhood collective counts a block for each neighbour that exists", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    check_counts(play(dir, "collectives", "neighbours"),
                 with_nonblocking_forms({{"Neighbor_allgather", {{1, 8, 8}}},
                                         {"Neighbor_alltoallv", {{1, 12, 12}}},
                                         {"Neighbor_alltoall", {{1, 16, 0}, {1, 0, 16}}},
                                         {"Neighbor_alltoallw", {{1, 16, 0}, {1, 0, 16}}},
                                         {"Neighbor_allgatherv", {{1, 8, 12}, {1, 12, 8}}}}));
}

TEST_CASE("one-sided calls count at their origin", "[bytes][mpich][openmpi]") {
    const TempDir dir;
    check_counts(play(dir, "collectives", "one_sided"), {{"Put", {{2, 4, 0}, {}}},
                                                         {"Get", {{1, 0, 8}, {}}},
                                                         {"Accumulate", {{1, 12, 0}, {}}},
                                                         {"Get_accumulate", {{2, 16, 16 + 20}, {}}},
                                                         {"Fetch_and_op", {{2, 4, 8}, {}}},
                                                         {"Compare_and_swap", {{1, 8, 4}, {}}},
                                                         {"Rput", {{1, 24, 0}, {}}},
                                                         {"Rget", {{1, 0, 28}, {}}},
                                                         {"Raccumulate", {{1, 32, 0}, {}}},
                                                         {"Rget_accumulate", {{1, 36, 36}, {}}},
                                                         {"Win_lock_all", {{1}}}});
}

} // namespace
} // namespace iogauge::test
