// The traces of jobs that never ran, whose times are exact.
#include "command/analysis/trace/merged_events.hpp"
#include "command/analysis/trace/recorded_trace.hpp"
#include "command/analysis/trace/waits.hpp"
#include "command/load/reader.hpp"
#include "command/mpi_trace/walk.hpp"
#include "command/mpi_trace/written_rank.hpp"

#include <catch2/catch.hpp>
#include <fstream>
#include <random>

namespace iogauge::test {
namespace {

using Catch::Contains;
using recording::EventKind;
using Lines = std::vector<std::string>;

constexpr uint64_t microsecond = 1000;
constexpr uint64_t second = ns_per_second;

std::unique_ptr<analysis::Trace> open(const TempDir& dir, const analysis::TraceOptions& options = {}) {
    auto trace = analysis::open_recorded_trace(dir.path(), options);
    CAPTURE(trace->errors);
    REQUIRE(trace->errors.empty());
    return trace;
}

Lines waits_in(const TempDir& dir) {
    constexpr std::array patterns{"sender", "receiver", "member"};
    Lines lines;
    for (const analysis::Wait& wait : analysis::find_waits(*open(dir)))
        lines.push_back(fmt::format("{} waits {} in {} for {} {}", wait.rank, wait.time, wait.function,
                                    patterns.at(static_cast<size_t>(wait.pattern)), wait.awaited_rank));
    return lines;
}

// Each message takes 10 microseconds.
void play_ping_pong(WrittenRank& first, WrittenRank& other, uint64_t start) {
    first.send({start, start + 1}, other.header.rank);
    other.receive({start, start + 10 * microsecond}, first.header.rank);
    other.send({start + 20 * microsecond, start + 21 * microsecond}, first.header.rank);
    first.receive({start + 2, start + 30 * microsecond}, other.header.rank);
}

TEST_CASE("messages show a host's offset and drift, also through another host", "[written]") {
    const int64_t offset = GENERATE(5 * ns_per_second, -5 * ns_per_second);
    const double drift = GENERATE(0.0, 1e-4);
    CAPTURE(offset, drift);
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 3);
        WrittenRank middle(dir, 1, 3, {1, offset, drift});
        WrittenRank last(dir, 2, 3, {2, 3 * offset, -drift});
        for (uint64_t round = 1; round <= 100; ++round) {
            play_ping_pong(first, middle, round * second);
            play_ping_pong(middle, last, round * second + second / 2);
        }
    }
    const auto trace = open(dir);
    const Walk walk(*trace);

    REQUIRE(walk.arrows.size() == 400);
    const auto duration = [](const WalkedArrow& arrow) { return arrow.received - arrow.sent; };
    CHECK(duration(std::ranges::min(walk.arrows, {}, duration)) > 9 * microsecond);
    CHECK(duration(std::ranges::max(walk.arrows, {}, duration)) < 11 * microsecond);
    CHECK(walk.arrows[0].sent == Approx(second).margin(microsecond));
    CHECK(trace->processes[0].clock_shift == 0);
    CHECK(std::abs(trace->processes[1].clock_shift + offset) < 1000);
    CHECK(std::abs(trace->processes[2].clock_shift + 3 * offset) < 1000);
    REQUIRE(trace->notes.size() == 1);
    CHECK_THAT(trace->notes[0], Contains("clocks of 2 hosts"));
}

TEST_CASE("barriers alone show an offset, and a wall clock that they do not contradict stays", "[written]") {
    const int64_t offset = GENERATE(0, 7 * ns_per_second);
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 2);
        WrittenRank other(dir, 1, 2, {1, offset});
        first.collective("MPI_Barrier", {second, 2 * second + 100});
        other.collective("MPI_Barrier", {2 * second, 2 * second + 100});
        first.collective("MPI_Barrier", {4 * second, 4 * second + 500});
        other.collective("MPI_Barrier", {3 * second, 4 * second + 500});
    }
    CHECK(open(dir)->processes[1].clock_shift == (offset == 0 ? 0 : -offset - 200));
}

TEST_CASE("one host's processes take the rate that was measured longest", "[written]") {
    const TempDir dir;
    {
        WrittenRank brief(dir, 0, 2);
        WrittenRank lasting(dir, 1, 2);
        brief.header.ns_per_tick = 1.001;
        brief.send({100 * second, 100 * second + 1}, 1);
        lasting.receive({second, 100 * second + 500}, 0);
    }
    const auto trace = open(dir);
    CHECK(Walk(*trace).arrows.at(0).sent == 100 * second);
    CHECK(trace->notes.empty());
}

TEST_CASE("a receive that precedes its send moves, with all that depends on it", "[written]") {
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 3);
        WrittenRank middle(dir, 1, 3);
        WrittenRank last(dir, 2, 3);
        first.receive({10, 150}, 1);
        middle.receive({10, 100}, 2);
        middle.send({110, 120}, 0);
        last.send({500, 510}, 1);
    }
    const auto trace = open(dir, {.arrows_to_receive_start = GENERATE(false, true)});
    const Walk walk(*trace);
    REQUIRE(walk.arrows.size() == 2);
    CHECK(walk.arrows[0].received == 500);
    CHECK_THAT(trace->notes.at(0), Contains("2 receives seemed to come before"));
}

TEST_CASE("messages without another end are counted", "[written]") {
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 3);
        WrittenRank other(dir, 1, 3);
        // Each receive comes before the send that the other one needs, so one pair is wrong.
        first.receive({10, 20}, 1);
        first.send({30, 40}, 1);
        other.receive({10, 50}, 0);
        other.send({60, 70}, 0);
        first.send({80, 90}, 2);
        first.send({100, 110}, 1, 9);
        first.sent(120, 1, 0, 77);
    }
    const auto trace = open(dir);
    const Walk walk(*trace);
    CHECK(walk.arrows.size() == 1);
    CHECK(walk.loose_ends == 4);
    CHECK_THAT(trace->notes.at(0), Contains("3 sends and 1 receive,"));
    CHECK_THAT(trace->notes.at(1), Contains("1 message end with an unknown"));
}

TEST_CASE("the program's own messages match apart from MPI's", "[written]") {
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 2);
        WrittenRank other(dir, 1, 2);
        first.sent(10, 1, -3, recording::programs_own_communicator);
        first.send({20, 30}, 1);
        other.receive({5, 40}, 0);
        other.received({50, 60}, 0, -3, recording::programs_own_communicator);
    }
    const Walk walk(*open(dir));
    REQUIRE(walk.arrows.size() == 2);
    CHECK(walk.arrows[0].received == 60);
    CHECK(walk.arrows[1].received == 40);
    const Walk from_starts(*open(dir, {.arrows_to_receive_start = true}));
    CHECK(from_starts.arrows.at(0).received == 50);
    CHECK(from_starts.arrows.at(1).received == 20);
}

TEST_CASE("a late sender or receiver is charged to the call that waited", "[written]") {
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 3);
        WrittenRank other(dir, 1, 3);
        WrittenRank third(dir, 2, 3);
        first.receive({1000, 1910}, 1);
        other.send({1900, 1905}, 0);

        first.enter("MPI_Waitall", 2000);
        first.received({1950, 2810}, 2);
        first.received({1951, 2810}, 1);
        first.leave(2810);
        other.send({2300, 2305}, 0);
        third.send({2800, 2805}, 0);

        first.receive({3000, 3900}, 1, 0, "MPI_Test");
        other.send({3800, 3805}, 0);

        first.send({4000, 4720}, 1);
        other.receive({4700, 4710}, 0);
        first.send({5000, 5010}, 1);
        other.receive({5700, 5710}, 0);

        first.send({6000, 6010}, 2, 0, "MPI_Isend");
        first.enter("MPI_Wait", 6100);
        first.event(EventKind::awaited_send, 0, 6710, {2});
        first.leave(6710);
        third.receive({6700, 6720}, 0);

        first.enter("MPI_Mprobe", 7000);
        first.leave(7510);
        first.receive({7520, 7530}, 1, 0, "MPI_Mrecv");
        other.send({7500, 7505}, 0);

        first.receive({8000, 8400}, 1, 0, "MPI_Sendrecv");
        other.send({8400, 8405}, 0);
    }
    CHECK(waits_in(dir) == Lines{"0 waits 900 in MPI_Recv for sender 1", "0 waits 800 in MPI_Waitall for sender 2",
                                 "0 waits 700 in MPI_Send for receiver 1", "0 waits 600 in MPI_Wait for receiver 2",
                                 "0 waits 500 in MPI_Mprobe for sender 1", "0 waits 400 in MPI_Sendrecv for sender 1"});
}

TEST_CASE("each collective call has its own rule for who waits", "[written]") {
    // Ranks 0, 1 and 2 enter at 100, 400 and 900, and the first two leave at `early_end`.
    const auto waits_at = [](const std::string& name, int root, uint64_t early_end = 1000) {
        const TempDir dir;
        for (const auto& [rank, start] : {std::pair(0, 100U), {1, 400}, {2, 900}}) {
            WrittenRank written(dir, rank, 3);
            written.collective("MPI_Ibarrier", {start / 10, 95});
            written.collective(name, {start, rank < 2 ? early_end : 1000}, root);
        }
        return waits_in(dir);
    };
    CHECK(waits_at("MPI_Allreduce", -1) ==
          Lines{"0 waits 800 in MPI_Allreduce for member 2", "1 waits 500 in MPI_Allreduce for member 2"});
    CHECK(waits_at("MPI_Bcast", 1) == Lines{"0 waits 300 in MPI_Bcast for member 1"});
    CHECK(waits_at("MPI_Bcast", 0).empty());
    CHECK(waits_at("MPI_Bcast", -1, 500) == Lines{"0 waits 300 in MPI_Bcast for member 1"});
    CHECK(waits_at("MPI_Reduce", 0) == Lines{"0 waits 300 in MPI_Reduce for member 1"});
    CHECK(waits_at("MPI_Reduce", 1).empty());
    CHECK(waits_at("MPI_Scan", -1).empty());

    const TempDir dir;
    for (const auto& [rank, start] : {std::pair(0, 400U), {1, 100}, {2, 900}})
        WrittenRank(dir, rank, 3).collective("MPI_Scan", {start, 1000});
    CHECK(waits_in(dir) == Lines{"1 waits 300 in MPI_Scan for member 0"});
}

void check_damaged(int rounds) {
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 2);
        WrittenRank other(dir, 1, 2, {1, ns_per_second});
        for (uint64_t start = second; start < 5 * second; start += second) {
            play_ping_pong(first, other, start);
            for (WrittenRank* rank : {&first, &other}) {
                rank->collective("MPI_Barrier", {start + second / 2, start + second / 2 + 9});
                rank->collective("MPI_Bcast", {start + second / 2 + 10, start + second / 2 + 19}, 1);
                rank->sent(start + second / 2 + 20, 0, 0, recording::programs_own_communicator);
            }
        }
    }
    const std::string whole = read_file(dir / "1.iog");
    std::mt19937 random(1);
    int readable = 0;
    for (int round = 0; round < rounds; ++round) {
        CAPTURE(round);
        std::string damaged = whole;
        const size_t spared = round % 4 == 0 ? 0 : sizeof(recording::Header);
        for (int change = 0; change <= round % 8; ++change)
            damaged[spared + random() % (whole.size() - spared)] ^= static_cast<char>(1 << random() % 8);
        write_file(dir / "1.iog", damaged);
        const auto trace = analysis::open_recorded_trace(dir.path(), {.arrows_to_receive_start = round % 3 == 0});
        readable += trace->errors.empty();
        REQUIRE_NOTHROW(Walk(*trace, true));
        analysis::find_waits(*trace);
    }
    CHECK(readable > rounds / 2);
}

TEST_CASE("a damaged trace still keeps the rules", "[written]") {
    check_damaged(1000);
}

TEST_CASE("so do many more", "[fuzz][full]") {
    check_damaged(50'000);
}

// getrusage would count the memory of the process that started this one.
size_t peak_resident_kib() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    size_t kib = 0;
    REQUIRE(status >> kib);
    return kib;
}

void check_streaming(const TempDir& dir, size_t events, size_t arrows) {
    const auto trace = open(dir);
    size_t seen = 0;
    size_t arrow_ends = 0;
    analysis::for_each_event_by_time(*trace, [&](size_t, const analysis::TraceEvent& event) {
        ++seen;
        arrow_ends += event.message.arrow.has_value();
    });
    analysis::find_waits(*trace);
    CHECK(seen == events);
    CHECK(arrow_ends == 2 * arrows);
    CHECK(peak_resident_kib() / 1024 < 190);
}

TEST_CASE("ten million events stream, with a tag for each message", "[many_calls][full]") {
    constexpr size_t messages = 1'666'667;
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 2);
        WrittenRank other(dir, 1, 2, {1, ns_per_second});
        for (uint64_t number = 1; number <= messages; ++number) {
            const bool is_reply = number % 2 == 0;
            (is_reply ? other : first).send({100 * number, 100 * number + 5}, !is_reply, number);
            (is_reply ? first : other).receive({100 * number - 9, 100 * number + 50}, is_reply, number);
        }
    }
    check_streaming(dir, 6 * messages, messages);
}

TEST_CASE("ten million events stream, if all are messages", "[many_messages][full]") {
    constexpr size_t messages = 5'000'000;
    const TempDir dir;
    {
        WrittenRank first(dir, 0, 2);
        WrittenRank other(dir, 1, 2);
        for (uint64_t number = 1; number <= messages; ++number) {
            first.sent(100 * number, 1, number % 1000, recording::programs_own_communicator);
            other.received({100 * number, 100 * number + 50}, 0, number % 1000, recording::programs_own_communicator);
        }
    }
    check_streaming(dir, 2 * messages, messages);
}

TEST_CASE("ten million events stream, from ten thousand ranks", "[many_ranks][full]") {
    constexpr int ranks = 10'000;
    constexpr size_t rounds = 125;
    const TempDir dir;
    for (int rank = 0; rank < ranks; ++rank) {
        WrittenRank written(dir, rank, ranks, {rank / 10, rank / 10 * ns_per_second});
        for (uint64_t start = second; start <= rounds * second; start += second) {
            written.send({start, start + 10}, (rank + 1) % ranks);
            written.receive({start + 20, start + 100}, (rank + ranks - 1) % ranks);
            written.collective("MPI_Barrier", {start + 200, start + 300});
        }
    }
    check_streaming(dir, 8 * rounds * ranks, rounds * ranks);
}

} // namespace
} // namespace iogauge::test
