// iogauge attach
#include "trap/server.hpp"

#include <csignal>
#include <unistd.h>

namespace iogauge::test {

using Catch::Contains;

namespace {

Words attach(int pid, const std::string& recording, const Words& options = {}) {
    return iogauge({"attach", std::to_string(pid), "-o", recording}) + options;
}

class Attached : public Running {
public:
    Attached(const Server& server, const std::string& recording) : Running(attach(server.pid(), recording)) {
        REQUIRE(eventually([&] { return !err().empty(); }));
        REQUIRE_THAT(err(), Contains("attached to process " + std::to_string(server.pid())));
    }

    Finished end_with(int signal) {
        kill(pid(), signal);
        return finish();
    }
};

void check_unharmed(Server& server) {
    INFO(server.err());
    CHECK(status_of(server.pid(), "TracerPid") == "0");
    server.serve("w");
    const Finished finished = server.finish();
    CHECK(finished.status == 0);
    CHECK(finished.err.empty());
}

void check_refused(const Words& command, int pid, const std::string& reason, const std::string& recording) {
    const Finished refused = run(command);
    CHECK(refused.status == 1);
    CHECK_THAT(refused.err, Contains("cannot attach to process " + std::to_string(pid)) && Contains(reason));
    CHECK(std::count(refused.err.begin(), refused.err.end(), '\n') == 1);
    CHECK_FALSE(fs::exists(recording));
}

} // namespace

TEST_CASE("attach counts until it is told to end, with names and offsets of files that were open", "[attach]") {
    const int signal = GENERATE(SIGINT, SIGTERM, SIGTSTP);
    const TempDir dir;
    Server server(dir);
    server.serve("ww");

    Attached attached(server, dir / "recording");
    server.serve("wwwf");
    const Finished finished = attached.end_with(signal);
    check_unharmed(server);

    CHECK(finished.status == 0);
    CHECK_THAT(finished.err, Contains(dir / "log") && Contains("inflates times") && Contains("left running"));
    const Recorded recorded(dir / "recording");
    const CsvRow log = recorded.file(dir / "log");
    CHECK(log.number("opens") == 0);
    CHECK(log.number("writes") == 3);
    CHECK(log.number("bytes_written") == 300);
    CHECK(log.number("POSIX_MAX_BYTE_WRITTEN") == 1000 + 5 * 100 - 1);
    CHECK(log.number("POSIX_CONSEC_WRITES") == 2);
    const CsvRow table = recorded.file(dir / "table");
    CHECK(table.number("bytes_read") == 30);
    CHECK(table.number("POSIX_MAX_BYTE_READ") == 5000 + 5 * 10 - 1);
    CHECK(recorded.file(dir / "child").number("bytes_written") == 33);
}

TEST_CASE("attach ends by itself after --duration, and does not wake epoll_wait", "[attach]") {
    const auto [seconds, times] = GENERATE(table<std::string, int>({{"0.2", 1}, {"0.000001", 20}}));
    CAPTURE(seconds);
    const TempDir dir;
    Server server(dir);
    for (int time = 0; time < times; ++time) {
        REQUIRE(eventually([&] { return status_of(server.pid(), "State") == "S" || !server.err().empty(); }));
        const std::string recording = dir / std::to_string(time);
        const Finished finished = run(attach(server.pid(), recording, {"--duration", seconds}));
        INFO(finished.err << server.err());
        REQUIRE(finished.status == 0);
        const CsvRow totals = Recorded(recording).totals();
        CHECK(std::stod(totals.at("elapsed_seconds")) >= 0.9 * std::stod(seconds));
        CHECK(totals.number("bytes_written") == 0);
    }
    check_unharmed(server);
}

TEST_CASE("attach ends with the process, whose parent still gets its status", "[attach]") {
    const TempDir dir;
    Server server(dir);
    Attached attached(server, dir / "recording");
    server.serve("w");

    CHECK(server.finish().status == 0);

    CHECK(attached.finish().status == 0);
    const Recorded recorded(dir / "recording");
    CHECK(recorded.totals().at("ending") == "exit status 0");
    CHECK(recorded.file(dir / "log").number("bytes_written") == 100);
}

TEST_CASE("a stopped process is still stopped after attach", "[attach]") {
    const TempDir dir;
    Running cat({built("tests/trap/server"), "cat"}); // a stop would make the server's own epoll_wait fail
    cat.send("before\n");
    REQUIRE(cat.await_output("before\n"));
    kill(cat.pid(), SIGSTOP);
    REQUIRE(eventually([&] { return status_of(cat.pid(), "State") == "T"; }));
    cat.send("after\n");

    CHECK(run(attach(cat.pid(), dir / "recording", {"--duration", "0.1"})).status == 0);

    CHECK(eventually([&] { return status_of(cat.pid(), "State") == "T"; }));
    CHECK(cat.out() == "before\n");
    kill(cat.pid(), SIGCONT);
    CHECK(cat.finish().out == "before\nafter\n");
}

TEST_CASE("attaching 100 times leaves a busy program's output unchanged", "[attach]") {
    const TempDir dir;
    Server server(dir, {}, {"busy"});
    int64_t writes_seen = 0;
    for (int cycle = 0; cycle < 100; ++cycle) {
        const TempDir scratch;
        const Finished finished = run(attach(server.pid(), scratch / "recording", {"-q", "--duration", "0.005"}));
        INFO("cycle " << cycle << ": " << finished.err << server.err());
        REQUIRE(finished.status == 0);
        writes_seen += Recorded(scratch / "recording").totals().number("writes");
    }
    CHECK(writes_seen > 0);
    check_unharmed(server);

    for (const char* name : {"count-0", "count-1", "count-2", "count-3"}) {
        const std::string output = read_file(dir / name);
        const auto steps = std::count(output.begin(), output.end(), '\n') - 1;
        std::string expected;
        for (int step = 0; step < steps; ++step)
            expected += std::to_string(step) + "\n";
        const bool is_unchanged = output == expected + std::to_string(steps) + " steps\n";
        CHECK(is_unchanged);
    }
}

TEST_CASE("killing attach leaves the process running, and keeps what was counted", "[attach]") {
    const TempDir dir;
    Server server(dir);
    Attached attached(server, dir / "recording");
    server.serve("ww");
    // If the tracer dies just as epoll_wait is entered, the kernel itself interrupts that call.
    REQUIRE(eventually([&] { return status_of(server.pid(), "State") == "S"; }));

    CHECK(attached.end_with(SIGKILL).signal == SIGKILL);

    check_unharmed(server);
    CHECK(Recorded(dir / "recording").file(dir / "log").number("bytes_written") == 200);
}

TEST_CASE("a process that has ended is refused", "[attach]") {
    const TempDir dir;
    const std::string recording = dir / "recording";
    Running ended({"true"});
    const int pid = ended.pid();
    REQUIRE(eventually([&] { return status_of(pid, "State") == "Z"; }));
    check_refused(attach(pid, recording), pid, "already ended", recording);
    ended.finish();
    check_refused(attach(pid, recording), pid, "no such process", recording);
}

TEST_CASE("a process that is already traced is refused", "[attach]") {
    const TempDir dir;
    Server server(dir);
    Attached first(server, dir / "first");

    // The pid, not the tracing thread's id, is what ps shows.
    check_refused(attach(server.pid(), dir / "second"), server.pid(),
                  "already traced by process " + std::to_string(first.pid()), dir / "second");

    server.serve("w");
    CHECK(first.end_with(SIGINT).status == 0);
    check_unharmed(server);
}

TEST_CASE("a process that the user may not trace is refused", "[attach]") {
    const TempDir dir;
    const bool is_root = geteuid() == 0;
    Server server(dir, {}, {"undumpable"});
    Words command = attach(server.pid(), dir / "recording");
    if (is_root) {
        // The build tree may be closed to other users.
        fs::permissions(dir.path(), fs::perms::all);
        fs::copy_file(command[0], dir / "iogauge");
        command[0] = dir / "iogauge";
        command = Words{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"} + command;
    } else {
        WARN("only root can have a process of another user; trying one that forbids tracing instead");
    }

    check_refused(command, server.pid(), is_root ? "belongs to another user (uid 0)" : "ptrace is", dir / "recording");

    check_unharmed(server);
}

} // namespace iogauge::test
