// The traces of real jobs. An integer has 4 bytes.
#include "command/analysis/job.hpp"
#include "command/analysis/trace/recorded_trace.hpp"
#include "command/load/input.hpp"
#include "command/mpi_trace/walk.hpp"
#include "support/mpi_jobs.hpp"

#include <catch2/catch.hpp>
#include <csignal>
#include <fstream>
#include <set>
#include <sstream>

namespace iogauge::test {
namespace {

using analysis::no_index;
using analysis::open_recorded_trace;
using Catch::Contains;
using Numbers = std::vector<uint64_t>;

Words traced(const Words& command, const std::string& level = "log") {
    return iogauge({"run", "-q", "--no-pack", "-o", "recording", "--level", level, "--"}) + command;
}

Words job_of(const std::string& program, const std::string& scenario, int ranks = 2) {
    return launcher(ranks) +
           Words{program == "planted" ? built("tests/command/mpi_trace/planted_" + tested_mpi()) : workload(program),
                 scenario};
}

struct Traced {
    explicit Traced(const Words& command, const std::string& level = "log")
        : finished(run(traced(command, level), {dir.path()})) {
        INFO(finished.out << finished.err);
        REQUIRE(finished.status == 0);
        reopen();
    }

    void reopen(const analysis::TraceOptions& options = {}) {
        trace = open_recorded_trace(dir / "recording", options);
        walk.emplace(*trace);
    }

    [[nodiscard]] Numbers arrow_sizes() const {
        Numbers sizes;
        for (const WalkedArrow& arrow : walk->arrows)
            sizes.push_back(arrow.bytes);
        return sizes;
    }

    [[nodiscard]] std::vector<int> ranks_in(uint32_t communicator) const {
        std::vector<int> ranks;
        for (const uint32_t process : trace->communicators.at(communicator).members)
            ranks.push_back(trace->processes.at(process).rank);
        return ranks;
    }

    void check_against_counters() const {
        size_t messages = 0;
        for (const analysis::MpiRank& rank : analysis::load_job(dir / "recording", {}).mpi) {
            CAPTURE(rank.rank);
            std::map<std::string, uint64_t> counted;
            ByDirection<uint64_t> bytes{};
            for (const auto& [function, calls] : rank.data.calls) {
                if (calls.calls != 0)
                    counted[mpi_functions()[function].name] = calls.calls;
                for (const Direction direction : directions)
                    bytes[direction] += calls.bytes[direction];
            }
            for (const auto& [receiver, peer] : rank.data.peers)
                messages += peer.messages;
            std::map<std::string, uint64_t> walked;
            for (const WalkedCall& call : walk->calls)
                if (call.rank == rank.rank && call.name.starts_with("MPI_"))
                    ++walked[call.name];
            CHECK(walked == counted);
            CHECK(walk->mpi_bytes.at(rank.rank) == bytes);
        }
        CHECK(walk->arrows.size() == messages);
        CHECK(walk->loose_ends == 0);
        CHECK(trace->notes.empty());
    }

    TempDir dir;
    Finished finished;
    std::unique_ptr<analysis::Trace> trace;
    std::optional<Walk> walk;
};

TEST_CASE("a trace's calls, bytes and arrows equal the counters", "[jobs][mpich][openmpi]") {
    const auto [program, scenario] = GENERATE(table<std::string, std::string>({{"messages", "blocking"},
                                                                               {"messages", "completions"},
                                                                               {"messages", "persistent"},
                                                                               {"messages", "threads"},
                                                                               {"collectives", "two_buffers"},
                                                                               {"job", "files"}}));
    CAPTURE(program, scenario);
    Traced(job_of(program, scenario)).check_against_counters();
}

TEST_CASE("so do those of rarer calls, and of other languages", "[more_jobs][full][mpich][openmpi]") {
    const auto [program, scenario] = GENERATE(table<std::string, std::string>({{"messages", "jump"},
                                                                               {"messages", "large_counts"},
                                                                               {"collectives", "in_place"},
                                                                               {"collectives", "neighbours"},
                                                                               {"collectives", "one_sided"},
                                                                               {"mpi_f08", ""}}));
    CAPTURE(program, scenario);
    Traced(job_of(program, scenario)).check_against_counters();
}

TEST_CASE("MPI 4's exchanges and partitioned messages have arrows", "[jobs][mpich]") {
    const Traced job(job_of("planted", "mpi_4"));
    job.check_against_counters();
    CHECK(job.arrow_sizes() == Numbers{12, 40, 4, 12});
}

TEST_CASE("receives match in the order of their posting, also when a host's clock is wrong", "[jobs][mpich][openmpi]") {
    Traced job(job_of("planted", "out_of_order"));
    CHECK(job.arrow_sizes() == Numbers{4, 8, 12, 16, 20, 24, 28, 32});

    const WalkedCall third = job.walk->calls_of(1, "MPI_Recv").at(0);
    CHECK(job.walk->arrows.at(2).sent == job.walk->calls_of(0, "MPI_Send").at(2).start);
    CHECK(job.walk->arrows.at(2).received == third.leave.time);
    job.reopen({.arrows_to_receive_start = true});
    CHECK(job.walk->arrows.at(2).received == std::max(third.start, job.walk->arrows.at(2).sent));

    for (const auto& entry : fs::directory_iterator(job.dir / "recording")) {
        if (entry.path().extension() != recording::file_suffix)
            continue;
        if (recording::Header header = recording::read_header({entry.path()}); header.rank == 1) {
            header.host[0] = '~';
            header.start_realtime_ns -= 3600 * ns_per_second;
            std::fstream(entry.path()).write(reinterpret_cast<const char*>(&header), sizeof header);
        }
    }
    job.reopen();
    CHECK(job.arrow_sizes().size() == 8);
    CHECK(job.trace->processes.at(1).clock_shift == Approx(3600e9).margin(60e9));
    CHECK(job.trace->end < 600 * ns_per_second);
}

TEST_CASE("communicators with the same members are told apart", "[jobs][mpich][openmpi]") {
    const Traced job(job_of("planted", "communicators", 3));
    job.check_against_counters();

    using Ranks = std::vector<int>;
    const std::vector<Ranks> expected{{0, 1, 2}, {0, 1, 2}, {0, 1, 2}, {2, 0},    {0, 2},    {0, 2},
                                      {0, 2},    {0, 1, 2}, {0, 1, 2}, {0, 1, 2}, {0, 1, 2}, {1, 2, 0}};
    std::set<uint32_t> distinct;
    REQUIRE(job.walk->arrows.size() == expected.size());
    for (size_t index = 0; index < expected.size(); ++index) {
        CAPTURE(index);
        const uint32_t communicator = job.walk->arrows[index].communicator;
        distinct.insert(communicator);
        CHECK(job.ranks_in(communicator) == expected[index]);
        CHECK(job.trace->communicators[communicator].first_group == (index >= 8 && index <= 10 ? 1 : 0));
    }
    CHECK(distinct.size() == expected.size());
    CHECK(job.trace->communicators[job.walk->arrows[0].communicator].name == "MPI_COMM_WORLD");
}

TEST_CASE("liblmpe tells them apart too", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    const Words with_lmpe{"env", "MPE_LOGFILE_PREFIX=log",
                          "LD_PRELOAD=" + built("src/compat/mpe/" + tested_mpi() + "/liblmpe.so")};
    const Finished job =
        run(launcher(3) + with_lmpe + Words{built("tests/command/mpi_trace/planted_" + tested_mpi()), "communicators"},
            {dir.path()});
    INFO(job.err);
    REQUIRE(job.status == 0);

    // The messages are sent in one order and received in the other, so each arrow ends before the previous one.
    const Walk walk(*formats::open_trace(dir / "log.clog2", {}));
    REQUIRE(walk.arrows.size() == 12);
    CHECK(std::ranges::is_sorted(walk.arrows, std::greater(), &WalkedArrow::received));
}

TEST_CASE("a freed handle names a new communicator, in which a root is a member's number", "[jobs][mpich][openmpi]") {
    const Traced job(job_of("messages", "reuse"));
    job.check_against_counters();
    const auto broadcasts = job.walk->calls_of(0, "MPI_Bcast");
    REQUIRE(broadcasts.size() == 4);
    for (size_t round = 1; round <= 4; ++round) {
        const analysis::CollectiveDetail detail = broadcasts[round - 1].leave.collective.value();
        const bool reversed = round % 2 == 1;
        CHECK(job.ranks_in(detail.communicator) == (reversed ? std::vector{1, 0} : std::vector{0, 1}));
        CHECK(detail.root == 0);
        CHECK(detail.bytes[reversed ? reading : writing] == 4 * round);
    }
}

TEST_CASE("a root between two groups is known to itself and to the other group", "[more_jobs][full][mpich][openmpi]") {
    const Traced job(job_of("collectives", "between_groups", 3));
    job.check_against_counters();
    for (const int rank : {0, 1, 2})
        CHECK(job.walk->calls_of(rank, "MPI_Bcast").at(0).leave.collective.value().root == (rank == 1 ? no_index : 0));
}

TEST_CASE("two jobs in one recording keep their messages apart", "[more_jobs][full][mpich][openmpi]") {
    const Traced job(Words{"sh", "-c", R"("$@" && "$@")", "sh"} + job_of("job", "exchange"));
    REQUIRE(job.walk->arrows.size() == 4);
    CHECK(job.walk->arrows[0].communicator != job.walk->arrows[1].communicator);
}

TEST_CASE("a file call has its file, its bytes, and its offset through the view", "[jobs][mpich][openmpi]") {
    const Traced job(job_of("planted", "file_view"), "log_detailed");
    job.check_against_counters();
    const auto detail_of = [&](const std::string& name) { return job.walk->calls_of(1, name).at(0).leave.io.value(); };
    CHECK(detail_of("MPI_File_open").operation == IoOperation::open);
    CHECK(job.trace->files.at(detail_of("MPI_File_close").file) == job.dir / "data");
    for (const auto& [name, offset, bytes] :
         {std::tuple("MPI_File_write", 104U, 12U), {"MPI_File_write_all", 128, 8}, {"MPI_File_read_at", 112, 4}}) {
        CAPTURE(name);
        CHECK(detail_of(name).layer == IoLayer::mpiio);
        CHECK(detail_of(name).offset.value() == offset);
        CHECK(detail_of(name).bytes == bytes);
    }
    CHECK(!detail_of("MPI_File_read_at_all").offset);
}

TEST_CASE("planted delays are found within a tenth", "[jobs][mpich][openmpi]") {
    const Traced job(job_of("planted", "delays"));
    const std::vector<analysis::Wait> waits = analysis::find_waits(*job.trace);
    std::istringstream delays(job.finished.out);
    using enum analysis::WaitPattern;
    for (const auto& expected :
         {std::pair(late_sender, "MPI_Recv"), {late_receiver, "MPI_Wait"}, {collective, "MPI_Barrier"}}) {
        double delay = 0;
        REQUIRE(delays >> delay);
        CAPTURE(expected.second);
        const auto wait = std::find_if(waits.begin(), waits.end(), [&](const analysis::Wait& one) {
            return one.rank == 0 && one.pattern == expected.first && one.function == expected.second;
        });
        REQUIRE(wait != waits.end());
        CHECK(wait->time == Approx(delay).epsilon(0.1));
        CHECK(wait->awaited_rank == 1);
        CHECK(wait->calls == 1);
    }
}

TEST_CASE("a killed job shows where it hung", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    Running job(traced(job_of("job", "hang")), {dir.path()});
    const std::array pids{process_of(job, 0), process_of(job, 1)};
    const auto walk = [&] { return Walk(*open_recorded_trace(dir / "recording", {})); };
    REQUIRE(eventually([&] {
        const Walk so_far = walk();
        return !so_far.calls_of(0, "MPI_Recv").empty() && !so_far.calls_of(1, "MPI_Barrier").empty();
    }));
    for (const int pid : pids)
        kill(pid, SIGKILL);
    job.finish();

    const Walk killed = walk();
    CHECK(killed.arrows.size() == 2);
    CHECK(killed.calls_of(0, "MPI_Recv").at(0).leave.unfinished);
    CHECK(killed.calls_of(1, "MPI_Barrier").at(0).leave.unfinished);
    CHECK(!killed.calls_of(1, "MPI_Sendrecv").at(0).leave.unfinished);
}

TEST_CASE("a running job's trace stays as it was when it was opened", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    Running job(traced(job_of("job", "sampled")), {dir.path()});
    for (const int rank : {0, 1})
        process_of(job, rank);
    const auto trace = open_recorded_trace(dir / "recording", {});
    const Walk before(*trace);
    write_file(dir / "go", "");
    write_file(dir / "end", "");
    REQUIRE(job.finish().status == 0);

    CHECK(before.arrows.size() == 2);
    CHECK(Walk(*trace).times == before.times);
    CHECK(Walk(*open_recorded_trace(dir / "recording", {})).arrows.size() == 6);
}

TEST_CASE("an unknown MPI has states only, and the trace says so", "[no_back_end]") {
    const Traced job({built("tests/library/mpi/uses_unknown_mpi")});
    CHECK(job.walk->calls_of(0, "MPI_Send").size() == 2);
    CHECK(job.walk->arrows.size() + job.walk->loose_ends == 0);
    REQUIRE(job.trace->notes.size() == 1);
    CHECK_THAT(job.trace->notes[0], Contains("unknown kind"));
}

} // namespace
} // namespace iogauge::test
