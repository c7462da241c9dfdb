// iogauge run --trap
#include "trap/server.hpp"

#include <csignal>
#include <fstream>
#include <thread>

namespace iogauge::test {

using Catch::Contains;

namespace {

const char* const known_bytes = "tests/trap/known_bytes";
const char* const signalled = "tests/trap/signalled";

Measured trap(const TempDir& dir, const Words& command) {
    return measure(dir, command, {"--trap"});
}

// A run of its own under strace gives the calls and bytes of `counted`, a row of a report.
void check_against_strace(const CsvRow& counted, const TempDir& dir, const Words& options_and_command) {
    const TempDir traces;
    const Finished traced =
        run(Words{"strace", "-ff", "-o", traces / "thread", "-e", "trace=read,pread64,write,pwrite64"} +
                options_and_command,
            {dir.path()});
    REQUIRE(traced.status == 0);
    std::map<std::string, int64_t> seen{{"reads", 0}, {"writes", 0}, {"bytes_read", 0}, {"bytes_written", 0}};
    for (const auto& trace : fs::directory_iterator(traces.path())) {
        std::ifstream lines(trace.path());
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with("---") || line.starts_with("+++") || line.ends_with("<unfinished ...>"))
                continue;
            const bool reads = line.substr(0, line.find_first_of("(>")).find("read") != std::string::npos;
            seen[reads ? "reads" : "writes"] += 1;
            seen[reads ? "bytes_read" : "bytes_written"] += std::stoll(line.substr(line.rfind('=') + 1));
        }
    }
    for (const auto& [column, value] : seen) {
        CAPTURE(column);
        CHECK(counted.number(column) == value);
    }
}

// The expectation is held to the untraced run too, so that it is the kernel's and not the test's.
void check_output(const Words& command, const std::string& expected) {
    CAPTURE(command);
    const TempDir dir;
    REQUIRE(run(command).out == expected);
    const Measured trapped = trap(dir, command);
    CHECK(trapped.out == expected);
    CHECK(trapped.err.empty());
    CHECK(trapped.status == 0);
}

} // namespace

TEST_CASE("a static C program reports its known bytes", "[trap]") {
    const TempDir dir;
    const Words command{built(known_bytes), "alone"};
    const Measured trapped = trap(dir, command);

    REQUIRE(trapped.status == 0);
    const CsvRow data = trapped.file(dir / "data");
    CHECK(data.number("bytes_written") == 100'000);
    CHECK(data.number("writes") == 100);
    CHECK(data.number("bytes_read") == 100'000);
    CHECK(data.number("reads") == 26); // 24 whole pieces, a short one, and the end
    CHECK(data.number("opens") == 1);
    CHECK(data.number("POSIX_SEEKS") == 1);
    CHECK(trapped.totals().number("unseen_bytes_written") == 0);
    CHECK_THAT(trapped.text(), Contains("inflates times"));
    CHECK_THAT(trapped.text({"--view", "files"}), Contains("inflates times"));
    check_against_strace(trapped.totals(), dir, command);
}

TEST_CASE("a Go program reports its known bytes", "[trap]") {
    const TempDir dir;
    const Finished build =
        run({"go", "build", "-o", dir / "program", source("tests/trap/known_bytes.go")},
            {dir.path(), {{"GOCACHE", dir / "cache"}, {"GOPATH", dir / "go"}, {"CGO_ENABLED", "0"}}});
    INFO(build.err);
    REQUIRE(build.status == 0);

    const Measured trapped = trap(dir, {dir / "program"});

    REQUIRE(trapped.status == 0);
    const CsvRow data = trapped.file(dir / "data");
    CHECK(data.number("bytes_written") == 200'000);
    CHECK(data.number("writes") == 200);
    CHECK(data.number("POSIX_MAX_BYTE_WRITTEN") == 199'999);
    CHECK(data.number("bytes_read") == 200'000);
    CHECK(data.number("reads") == 50);                                      // 48 whole pieces, a short one, and the end
    check_against_strace(data, dir, {"-P", dir / "data", dir / "program"}); // the runtime's own I/O varies
}

TEST_CASE("threads, forks and execs are followed", "[trap]") {
    const TempDir dir;
    const Words command{built(known_bytes), "family"};
    const Measured trapped = trap(dir, command);

    REQUIRE(trapped.status == 0);
    CHECK(trapped.file(dir / "threads").number("bytes_written") == 4 * 50 * 100);
    CHECK(trapped.file(dir / "threads").number("POSIX_MAX_BYTE_WRITTEN") == 4 * 50 * 100 - 1);
    CHECK(trapped.file(dir / "forked").number("bytes_written") == 111);
    CHECK(trapped.file(dir / "forked").number("POSIX_MAX_BYTE_WRITTEN") == 110);
    CHECK(trapped.file(dir / "spawned").number("bytes_written") == 21);
    CHECK(trapped.file(dir / "execed").number("bytes_written") == 21);

    std::vector<int64_t> written;
    for (const CsvRow& process : trapped.rows({"--per-rank"})) {
        written.push_back(process.number("bytes_written"));
        CHECK(process.at("ending") == "exit status 0");
    }
    CHECK(written == std::vector<int64_t>{20'000 + 101 + 21, 10, 21});
    check_against_strace(trapped.totals(), dir, command);
}

TEST_CASE("requests whose results are never seen are not kept without end, and the report says so", "[trap]") {
    const TempDir dir;
    const Measured trapped = trap(dir, {built(known_bytes), "ring"});
    REQUIRE(trapped.status == 0);
    CHECK(trapped.file(dir / "data").number("writes") == 2000);
    CHECK_THAT(trapped.text(), Contains("calls were not counted"));
}

TEST_CASE("a trapped child that outlives the command goes on working", "[trap]") {
    const TempDir dir;
    const std::string script = "(until [ -e go ]; do sleep 0.01; done; echo survived >late) &";
    Running job(iogauge({"run", "-q", "--trap", "-o", "recording", "--", "sh", "-c", script}), {dir.path()});
    CHECK(eventually([&] { return status_of(job.pid(), "State") == "Z"; }));

    write_file(dir / "go", "");

    REQUIRE(eventually([&] { return read_file(dir / "late") == "survived\n"; }));
    const Recorded recorded(dir / "recording");
    REQUIRE(eventually([&] { return recorded.text().find("still running") == std::string::npos; }));
    CHECK(recorded.file(dir / "late").number("bytes_written") == 9);
}

TEST_CASE("plain run gives a static program the kernel's totals, and names --trap", "[trap]") {
    const TempDir dir;
    const Finished plain = run(iogauge({"run", "-o", "recording", "--", built(known_bytes), "alone"}), {dir.path()});

    REQUIRE(plain.status == 0);
    CHECK_THAT(plain.err, Contains("the kernel's totals") && Contains("100,000 written") && Contains("--trap"));
    const CsvRow totals = Recorded(dir / "recording").totals();
    CHECK(totals.at("bytes_written").empty()); // unknown, not zero
    CHECK(totals.number("unseen_bytes_written") == 100'000);
    CHECK(totals.number("unseen_bytes_read") >= 100'000);
    CHECK(totals.number("unseen_bytes_read") < 110'000); // exec reads the program's headers
}

TEST_CASE("a trapped program keeps its exit status", "[trap]") {
    const TempDir dir;
    const Measured exited = trap(dir, {"sh", "-c", "exit 42"});
    CHECK(exited.status == 42);
    CHECK(exited.totals().at("ending") == "exit status 42");

    const Measured killed = trap(dir, {"sh", "-c", "kill -TERM $$"});
    CHECK(killed.signal == SIGTERM);
    CHECK(killed.totals().at("ending") == "killed by SIGTERM");

    const Measured missing = trap(dir, {dir / "missing"});
    CHECK(missing.status == 127);
    CHECK_THAT(missing.err, Contains(dir / "missing") && Contains("No such file"));
}

TEST_CASE("a trapped program keeps its signals", "[trap]") {
    check_output({built(signalled), "handlers"}, "raised: 6\nqueued: 55\nfault: caught\n");

    const Words with_masks{"env", "--ignore-signal=HUP", "--block-signal=USR2"};
    const Words masks{"grep", "^Sig[BI]", "/proc/self/status"};
    const TempDir dir;
    const Finished inherited =
        run(with_masks + iogauge({"run", "-q", "--trap", "-o", dir / "recording", "--"}) + masks);
    CHECK_THAT(inherited.out, Contains("SigBlk:\t0000000000000800"));
    CHECK(inherited.out == run(with_masks + masks).out);
}

TEST_CASE("a signal to iogauge reaches the trapped program", "[trap]") {
    const TempDir dir;
    Server server(dir, iogauge({"run", "-q", "--trap", "-o", "recording", "--"}));
    server.serve("w");
    kill(server.pid(), SIGTERM);
    REQUIRE(eventually([&] { return status_of(server.own_pid(), "State").empty(); }));

    CHECK(server.finish().signal == SIGTERM);
    CHECK(Recorded(dir / "recording").file(dir / "log").number("bytes_written") == 1100);
}

TEST_CASE("a handler interrupts a trapped call, or restarts it, as it does untraced", "[trap]") {
    const std::string signal = std::to_string(SIGUSR1);
    for (const std::string call : {"read", "poll", "epoll_wait", "timed_recv"}) {
        check_output({built(signalled), call, signal, "interrupting"}, "EINTR, 1 handled\n");
        check_output({built(signalled), call, signal, "restarting"},
                     call == "read" ? "completed, 1 handled\n" : "EINTR, 1 handled\n");
    }
}

TEST_CASE("a restarted read counts once", "[trap]") {
    const TempDir dir;
    const Measured trapped = trap(dir, {built(signalled), "read", std::to_string(SIGUSR1), "restarting"});
    const CsvRow parent = trapped.rows({"--per-rank"}).at(0);
    CHECK(parent.number("reads") == 1);
    CHECK(parent.number("bytes_read") == 1);
}

TEST_CASE("an ignored signal wakes no trapped call", "[trap]") {
    const auto [signal, disposition] = GENERATE(table<int, std::string>({{SIGUSR1, "ignored"},
                                                                         {SIGTSTP, "ignored"},
                                                                         {SIGCHLD, "default"},
                                                                         {SIGWINCH, "default"},
                                                                         {SIGCONT, "default"}}));
    for (const std::string call : {"read", "poll", "epoll_wait", "timed_recv"})
        check_output({built(signalled), call, std::to_string(signal), disposition}, "completed, 0 handled\n");
}

TEST_CASE("ignored signals do not put off a trapped call's timeout", "[trap]") {
    check_output({built(signalled), "timeout"}, "timed out\n");
}

TEST_CASE("a trapped program can stop and continue its child", "[trap]") {
    check_output({built(signalled), "stops"}, "stopped by STOP, silent\nstopped by TSTP, silent\nexit status 7\n");
}

TEST_CASE("a trapped job stops and continues as a whole", "[trap]") {
    const TempDir dir;
    Running job(iogauge({"run", "-q", "--trap", "-o", dir / "recording", "--", "cat"}));
    job.send("before\n");
    REQUIRE(job.await_output("before\n"));

    kill(-job.pid(), SIGTSTP);
    REQUIRE(eventually([&] { return status_of(job.pid(), "State") == "T"; }));
    job.send("after\n");
    std::this_thread::sleep_for(std::chrono::milliseconds(100)); // a program that had not stopped would answer
    CHECK(job.out() == "before\n");

    kill(-job.pid(), SIGCONT);
    const Finished finished = job.finish();
    CHECK(finished.status == 0);
    CHECK(finished.out == "before\nafter\n");
}

TEST_CASE("when the tracer is killed, the program and its children do not go on", "[trap]") {
    const TempDir dir;
    Server server(dir, iogauge({"run", "-q", "--trap", "-o", "recording", "--", "sh", "-c", "\"$0\"; echo went on"}));
    server.serve("w");
    const int tracer = std::stoi(status_of(server.own_pid(), "TracerPid"));
    REQUIRE(tracer > 0);

    kill(tracer, SIGKILL);

    CHECK(eventually([&] {
        const std::string state = status_of(server.own_pid(), "State");
        return state.empty() || state == "Z";
    }));
    const Finished finished = server.finish();
    CHECK(finished.signal == SIGKILL);
    CHECK_THAT(finished.out, Catch::EndsWith("served 1\n"));
    CHECK(Recorded(dir / "recording").file(dir / "log").number("bytes_written") == 1100);
    CHECK_THAT(run(iogauge({"run", "--help"})).out, Contains("if the tracer dies, the kernel kills the program"));
}

} // namespace iogauge::test
