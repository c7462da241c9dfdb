// `iogauge run` as a command: its options, its errors, and standing in for the program.
#include "run/checks.hpp"

#include <csignal>

namespace iogauge::test {

namespace {

void check_one_message(const Finished& finished, int status, const Words& parts) {
    CAPTURE(finished.err);
    CHECK(finished.status == status);
    CHECK(finished.out.empty());
    CHECK(finished.err.starts_with("iogauge: "));
    CHECK(std::count(finished.err.begin(), finished.err.end(), '\n') == 1);
    for (const std::string& part : parts)
        CHECK_THAT(finished.err, Contains(part));
}

} // namespace

TEST_CASE("the summary goes to standard error, and report prints it again", "[command]") {
    const TempDir dir;
    const Finished finished =
        run(iogauge({"run", "-o", "out", "--"}) + shell("echo four > file; echo said"), {dir.path()});
    CHECK(finished.status == 0);
    CHECK(finished.out == "said\n");
    CHECK(finished.err == Recorded(dir / "out").text() + "more: iogauge report out --view files\n");
    for (const std::string& part : Words{"reads", "writes", "metadata", "unseen bytes", dir / "file"})
        CHECK_THAT(finished.err, Contains(part));
}

TEST_CASE("without -o, the recording gets a new directory of under 64 KiB", "[command]") {
    const TempDir dir;
    REQUIRE(run(iogauge({"run", "-q", "--", "md5sum", "/etc/passwd"}), {dir.path()}).status == 0);
    const std::vector<fs::path> made(fs::directory_iterator(dir.path()), {});
    REQUIRE(made.size() == 1);
    CHECK(made[0].filename().string().starts_with("iogauge-md5sum-"));
    CHECK(bytes_on_disk(made[0]) < 64 * 1024);
    check_counts(Recorded(made[0]).file("/etc/passwd"), {{"bytes_read", std::ssize(read_file("/etc/passwd"))}});
}

TEST_CASE("the command's words and input reach it untouched", "[command]") {
    const TempDir dir;
    const Words separator = GENERATE(Words{}, Words{"--"});
    Running job(iogauge({"run", "-q", "-o", "out"}) + separator + shell(R"(cat; printf '[%s]' "$@")") +
                    Words{"sh", "-o", "", "--", "a b", "--help"},
                {dir.path()});
    job.send("input");
    CHECK(job.finish().out == "input[-o][][--][a b][--help]");
}

TEST_CASE("the exit status is the command's", "[command]") {
    const TempDir dir;
    for (const int status : {0, 1, 127, 255})
        CHECK(measure(dir, shell("exit " + std::to_string(status))).status == status);
    CHECK(measure(dir, shell("kill -TERM $$")).signal == SIGTERM);
}

TEST_CASE("signals are passed on", "[command]") {
    const int signal = GENERATE(SIGHUP, SIGINT, SIGTERM, SIGUSR1);
    const bool handled = GENERATE(false, true);
    CAPTURE(signal, handled);
    const TempDir dir;
    const std::string trap = handled ? "trap 'exit 42' " + std::to_string(signal) + "; " : "";
    // Unlike a shell's read, its wait cannot miss a signal that comes just before.
    Running job(iogauge({"run", "-q", "-o", "out", "--"}) + shell(trap + "exec 3<&0; cat <&3 & echo ready; wait"),
                {dir.path()});
    REQUIRE(job.await_output("ready"));
    REQUIRE(kill(job.pid(), signal) == 0);
    REQUIRE(eventually([&] { return Recorded(dir / "out").totals().at("ending") != "still running"; }));
    const Finished finished = job.finish();
    CHECK(finished.signal == (handled ? 0 : signal));
    CHECK(finished.status == (handled ? 42 : 128 + signal));
}

TEST_CASE("the command inherits the same signal settings and descriptors", "[command]") {
    const TempDir dir;
    const Words ignoring = shell(R"(trap '' HUP PIPE; exec "$@" 7</dev/null)") + Words{"sh"};
    const Words probe =
        GENERATE(Words{"grep", "-E", "^Sig(Blk|Ign|Cgt)|^Threads", "/proc/self/status"}, Words{"ls", "/proc/self/fd"});
    const Finished alone = run(ignoring + probe);
    REQUIRE(alone.status == 0);
    CHECK(run(ignoring + iogauge({"run", "-q", "--"}) + probe, {dir.path()}).out == alone.out);
}

TEST_CASE("levels", "[command]") {
    const TempDir dir;
    const Words work = workload("jobs", "work");
    SECTION("none counts nothing, and says so") {
        const Measured measured = measure_success(dir, work, {"--level", "none"});
        CHECK(fs::file_size(dir / "file") == 1000);
        CHECK(measured.totals().at("writes").empty());
        CHECK_THAT(measured.text(), Contains("no call was counted"));
    }
    SECTION("count keeps patterns but no times") {
        const bool by_variable = GENERATE(false, true);
        const Measured measured = by_variable ? measure_success(dir, work, {}, {{"IOGAUGE_LEVEL", "count"}})
                                              : measure_success(dir, work, {"--level", "count"});
        const CsvRow file = measured.file(dir / "file");
        check_counts(file, {{"bytes_written", 1000}, {"writes", 10}, {"POSIX_CONSEC_WRITES", 9}});
        CHECK(file.at("seconds").empty());
    }
    SECTION("the default keeps times") {
        const Measured measured = measure_success(dir, work);
        const double seconds = std::stod(measured.file(dir / "file").at("seconds"));
        CHECK(seconds > 0);
        CHECK(seconds <= std::stod(measured.totals().at("elapsed_seconds")));
    }
}

TEST_CASE("plain LD_PRELOAD records too, where IOGAUGE_OUTPUT pointed at the start", "[command]") {
    const TempDir dir;
    const Setup preloaded{dir.path(), {{"LD_PRELOAD", built("src/libiogauge.so")}, {"IOGAUGE_OUTPUT", "out"}}};
    fs::create_directory(dir / "below");
    REQUIRE(run(shell(R"(cd below && "$0" work)") + workload("jobs"), preloaded).status == 0);
    CHECK_FALSE(fs::exists(dir / "below/out"));
    check_counts(Recorded(dir / "out").file(dir / "below/file"), {{"bytes_written", 1000}});
}

TEST_CASE("an existing recording is refused and left as it is", "[command]") {
    const TempDir dir;
    const Words launch = iogauge({"run", "-q", "-o", "out", "--"});
    REQUIRE(run(launch + workload("jobs", "work"), {dir.path()}).status == 0);
    const std::string before = Recorded(dir / "out").text();
    check_one_message(run(launch + Words{"echo", "ran"}, {dir.path()}), 1, {"'out' already holds a recording", "-o"});
    CHECK(Recorded(dir / "out").text() == before);
}

TEST_CASE("a command that cannot start gets a shell's status and leaves nothing behind", "[command]") {
    const TempDir dir;
    const auto launch = [&](const std::string& command) {
        return run(iogauge({"run", "--", command}), {dir.path(), {{"PATH", "/usr/bin"}}});
    };
    check_one_message(launch("no-such-command"), 127, {"'no-such-command'", "command not found"});
    check_one_message(launch("./missing"), 127, {"'./missing'", "No such file or directory"});
    check_one_message(launch("/etc/passwd"), 126, {"'/etc/passwd'", "Permission denied"});
    CHECK(fs::is_empty(dir.path()));
}

TEST_CASE("an unusable directory is refused before the program starts", "[command]") {
    const TempDir dir;
    write_file(dir / "file", "");
    const auto record_in = [&](const std::string& place) {
        return run(iogauge({"run", "-o", place, "--", "echo", "ran"}), {dir.path()});
    };
    check_one_message(record_in("missing/out"), 1, {"'missing/out'", "No such file or directory", "create 'missing'"});
    check_one_message(record_in("file"), 1, {"'file'", "Not a directory", "-o"});
    check_one_message(record_in("/proc"), 1, {"cannot record in '/proc'", "-o"}); // unwritable even for root
}

TEST_CASE("bad options are named", "[command]") {
    const TempDir dir;
    const auto launch = [&](const Words& words) { return run(iogauge({"run"}) + words, {dir.path()}); };
    check_one_message(launch({"--stacks", "8", "--", "echo", "ran"}), 2, {"--stacks=8"});
    check_one_message(launch({"--bogus", "--", "echo", "ran"}), 2, {"--bogus", "--help"});
    check_one_message(launch({"--level", "loud", "--", "echo", "ran"}), 2, {"loud", "count"});
    check_one_message(launch({"--max-files", "many", "--", "echo", "ran"}), 2, {"--max-files", "many"});
    check_one_message(launch({"--max-files", "-1", "--", "echo", "ran"}), 2, {"--max-files"});
    check_one_message(launch({}), 2, {"a command to run"});
    check_one_message(launch({"--"}), 2, {"a command to run"});
    CHECK(fs::is_empty(dir.path()));
}

TEST_CASE("events are listed by name, and an unknown name is an error", "[command]") {
    CHECK_THAT(run(iogauge({"events"})).out, Contains("iogauge:::READ_BYTES") && Contains("iogauge:::STDIO_OPENS"));
    CHECK_THAT(run(iogauge({"events", "seq_reads"})).out, Contains("POSIX_SEQ_READS") && !Contains("READ_BYTES"));
    check_one_message(run(iogauge({"events", "NO_SUCH_EVENT"})), 1, {"unknown event 'NO_SUCH_EVENT'"});
}

} // namespace iogauge::test
