// Jobs on several machines: ranks that share only a directory, and recordings that are copied out to it.
#include "library/mpi/launch.hpp"

#include <catch2/catch.hpp>
#include <csignal>
#include <list>

namespace iogauge::test {
namespace {

using Catch::Contains;

std::string appender() {
    return built("tests/library/mpi/appender");
}

Words as_rank(int rank, int ranks) {
    return {"env", "PMI_RANK=" + std::to_string(rank), "PMI_SIZE=" + std::to_string(ranks)};
}

Words recording_with(const std::string& stage) {
    return iogauge({"run", "-o", "recording", "--stage", stage, "--"});
}

// Starts all the ranks at once. Each appends one byte.
std::vector<Finished> run_ranks(const TempDir& dir, int ranks, const Words& command) {
    std::list<Running> running;
    for (int rank = 0; rank < ranks; ++rank)
        running.emplace_back(Words{"sh", "-c", R"(printf x | "$@")", "sh"} + as_rank(rank, ranks) + command +
                                 Words{appender()},
                             Setup{dir.path()});
    std::vector<Finished> finished;
    for (Running& rank : running)
        finished.push_back(rank.finish());
    return finished;
}

void require_success(const std::vector<Finished>& ranks) {
    for (const Finished& rank : ranks) {
        INFO(rank.err);
        REQUIRE(rank.status == 0);
    }
}

std::map<std::string, std::string> contents_of(const fs::path& directory) {
    std::map<std::string, std::string> contents;
    for (const auto& entry : fs::directory_iterator(directory))
        contents[entry.path().filename()] = read_file(entry.path());
    return contents;
}

int64_t recorded_bytes(const TempDir& dir, const std::string& recording = "recording") {
    for (const CsvRow& row : Recorded(dir / recording).rows({"--view", "files"}))
        if (row.at("path") == dir / "data")
            return row.number("bytes_written");
    return 0;
}

void skip_unless_allowed(const Words& unshare) {
    if (const Finished trial = run(unshare + Words{"true"}); trial.status != 0)
        skip("nodes cannot be simulated without user namespaces: " + trial.err);
}

class StagedRank {
public:
    StagedRank(const TempDir& dir, const std::string& interval)
        : process_(as_rank(0, 1) + iogauge({"run", "-q", "-o", "recording", "--stage", "always", "--stage-interval",
                                            interval, "--", appender()}),
                   {dir.path()}) {
        REQUIRE(process_.await_output("\n"));
        const fs::path local = process_.out().substr(0, process_.out().find('\n'));
        REQUIRE(local.filename().string().starts_with("iogauge-"));
        local_ = local;
        // A signal is passed on only between copies, so the first copy is over once this one is answered.
        kill(process_.pid(), SIGUSR1);
        REQUIRE(process_.await_output("signalled"));
    }

    ~StagedRank() {
        std::error_code ignored;
        fs::remove_all(local_, ignored);
    }
    StagedRank(const StagedRank&) = delete;
    StagedRank& operator=(const StagedRank&) = delete;

    void append(size_t bytes) {
        process_.send(std::string(bytes, 'x'));
        written_ += bytes;
        REQUIRE(process_.await_output("wrote " + std::to_string(written_) + "."));
    }

    [[nodiscard]] int pid() const { return process_.pid(); }
    [[nodiscard]] const fs::path& local() const { return local_; }
    Finished finish() { return process_.finish(); }

private:
    Running process_;
    fs::path local_;
    size_t written_ = 0;
};

TEST_CASE("ranks on two hosts make one recording", "[hosts][mpich][openmpi]") {
    const std::string stage = GENERATE("never", "always");
    CAPTURE(stage);
    skip_unless_allowed({"unshare", "-Ur", "unshare", "--uts"});
    const TempDir dir;
    // The launcher shares the ranks' user namespace, since Open MPI compares their user ids.
    const Words as_root{"unshare", "-Ur", "env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"};
    const Words on_own_host{
        "unshare", "--uts", "sh", "-c", R"(hostname 127.0.0.$((2 + ${OMPI_COMM_WORLD_RANK:-$PMI_RANK})) && exec "$@")",
        "sh"};

    const Finished job = run(
        as_root + launcher() + on_own_host + recording_with(stage) + Words{workload("job"), "exchange"}, {dir.path()});

    require_success({job});
    const Recorded recorded(dir / "recording");
    check_counts(recorded, {{"Sendrecv", {{1, 20, 20}}}, {"Finalize", {{1}}}});
    CHECK(messages_in(recorded) == Messages{{0, 1, 1, 20}, {1, 0, 1, 20}});
    const auto processes = recorded.rows({"--per-rank"});
    REQUIRE(processes.size() == 2);
    CHECK(processes[0].at("host") == "127.0.0.2");
    CHECK(processes[1].at("host") == "127.0.0.3");
    CHECK_THAT(recorded.text(), Contains("exit status 0") && Contains("load balance") && !Contains("left no data"));
}

TEST_CASE("ranks in containers may share a host name and a process id", "[containers]") {
    const std::string stage = GENERATE("never", "always");
    CAPTURE(stage);
    const Words container{"unshare", "-Ur", "--pid", "--fork"};
    skip_unless_allowed(container);
    const TempDir dir;

    SECTION("and exit") {
        require_success(run_ranks(dir, 3, container + recording_with(stage)));
    }
    SECTION("and be killed") {
        run_ranks(dir, 3, container + recording_with(stage) + Words{"sh", "-c", "printf x >>data; kill -KILL $$"});
    }

    CHECK(recorded_bytes(dir) == 3);
    CHECK(Recorded(dir / "recording").totals().number("processes") == 3);
}

TEST_CASE("without -o, ranks find one directory by the job's id", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    const Finished job = run(launcher() + iogauge({"run", "--", workload("job"), "exchange"}), {dir.path()});
    const std::vector<fs::path> made{fs::directory_iterator(dir.path()), {}};
    INFO(job.err);
    REQUIRE(job.status == 0);
    REQUIRE(made.size() == 1);
    CHECK_THAT(job.err, Contains("iogauge report " + made[0].filename().string() + "\n"));
    check_counts(Recorded(made[0]), {{"Sendrecv", {{1, 20, 20}}}});
}

TEST_CASE("each step of a Slurm job gets a directory of its own", "[ranks]") {
    const TempDir dir;
    for (const std::string step : {"0", "1"}) {
        require_success(run_ranks(dir, 2, Words{"SLURM_JOB_ID=71", "SLURM_STEP_ID=" + step} + iogauge({"run", "--"})));
        CHECK(recorded_bytes(dir, "iogauge-appender-71_" + step) == 2);
    }
}

TEST_CASE("ranks that start at once share the directory, and only rank 0 speaks", "[ranks]") {
    const std::string stage = GENERATE("never", "always");
    CAPTURE(stage);
    const TempDir dir;

    const auto ranks = run_ranks(dir, 16, recording_with(stage));

    require_success(ranks);
    CHECK(recorded_bytes(dir) == 16);
    CHECK(ranks[0].err == "iogauge: when the job has ended, see: iogauge report recording\n");
    for (size_t rank = 1; rank < ranks.size(); ++rank)
        CHECK(ranks[rank].err.empty());
}

TEST_CASE("every rank of a second job is refused, and changes nothing", "[ranks]") {
    const std::string stage = GENERATE("never", "always");
    const int ranks = GENERATE(1, 2, 5);
    CAPTURE(stage, ranks);
    const TempDir dir;
    SECTION("after a job of two ranks") {
        require_success(run_ranks(dir, 2, recording_with(stage)));
    }
    SECTION("after a plain run") {
        require_success({run(recording_with(stage) + Words{appender()}, {dir.path()})});
    }
    SECTION("after its own failure to start, and then a job of two ranks") {
        CHECK(run_ranks(dir, ranks, recording_with(stage) + Words{"./missing"}).back().status == 127);
        require_success(run_ranks(dir, 2, recording_with(stage)));
    }
    const auto before = contents_of(dir / "recording");

    for (const Finished& rank : run_ranks(dir, ranks, recording_with(stage))) {
        CHECK(rank.status != 0);
        CHECK(rank.out.empty());
        CHECK_THAT(rank.err, Contains("'recording' already holds a recording"));
    }
    CHECK((contents_of(dir / "recording") == before));
}

TEST_CASE("a job with another id does not fill the gaps of the first", "[ranks]") {
    const TempDir dir;
    const auto run_rank = [&](int rank, const std::string& job) {
        return run(as_rank(rank, 2) + Words{"PMIX_NAMESPACE=" + job} + recording_with("never") + Words{"true"},
                   {dir.path()});
    };
    CHECK(run_rank(0, "first").status == 0);
    CHECK_THAT(run_rank(1, "second").err, Contains("already holds a recording"));
    CHECK(run_rank(1, "first").status == 0);
}

TEST_CASE("ranks that left no data are named", "[ranks]") {
    const TempDir dir;
    SECTION("first, last and in between") {
        for (const int rank : {1, 2, 6, 8})
            require_success({run(as_rank(rank, 11) + recording_with("never") + Words{"true"}, {dir.path()})});
        CHECK_THAT(Recorded(dir / "recording").text(), Contains("note: ranks 0,3-5,7,9-10 left no data\n"));
    }
    SECTION("with advice, if the launcher took them to another node") {
        fs::create_symlink("/usr/bin/env", dir / "mpirun");
        CHECK_THAT(measure(dir, {dir / "mpirun", "PMI_RANK=0", "PMI_SIZE=2", "true"}).text(),
                   Contains("rank 1 left no data; to reach other nodes, put `iogauge run` after mpirun"));
    }
}

TEST_CASE("a staged recording is copied on SIGTERM and at the end, and leaves nothing on the node", "[ranks]") {
    const TempDir dir;
    StagedRank rank(dir, "3600");
    rank.append(5);
    CHECK(recorded_bytes(dir) == 0);
    CHECK(fs::exists(rank.local()));

    kill(rank.pid(), SIGTERM);
    CHECK(eventually([&] { return recorded_bytes(dir) == 5; }));
    rank.append(7);
    CHECK(recorded_bytes(dir) == 5);

    require_success({rank.finish()});
    CHECK(recorded_bytes(dir) == 12);
    CHECK(Recorded(dir / "recording").totals().at("ending") == "exit status 0");
    CHECK(!fs::exists(rank.local()));
}

TEST_CASE("a staged recording is copied at intervals, and SIGKILL loses only what came after", "[ranks]") {
    const TempDir dir;
    StagedRank rank(dir, "0.1");
    for (const int64_t total : {5, 10, 15}) {
        rank.append(5);
        REQUIRE(eventually([&] { return recorded_bytes(dir) == total; }));
    }
    rank.append(5);
    kill(-rank.pid(), SIGKILL);

    CHECK(rank.finish().signal == SIGKILL);
    CHECK(recorded_bytes(dir) >= 15);
    CHECK(recorded_bytes(dir) <= 20);
    CHECK(eventually([&] { return Recorded(dir / "recording").totals().at("ending").starts_with("end not"); }));
}

TEST_CASE("if the last copy fails, the recording stays on the node and the status is kept", "[ranks]") {
    const TempDir dir;
    StagedRank rank(dir, "3600");
    rank.append(5);
    fs::remove_all(dir / "recording");

    const Finished finished = rank.finish();

    CHECK(finished.status == 0);
    CHECK_THAT(finished.err, Contains("No such file") && Contains("stays in '" + rank.local().string() + "'"));
    CHECK(Recorded(rank.local()).file(dir / "data").number("bytes_written") == 5);
}

} // namespace
} // namespace iogauge::test
