// The rules inside the measured program. Each workload checks what it sees itself.
#include "run/checks.hpp"

#include <sstream>

namespace iogauge::test {

namespace {

// The workload must also pass alone, or its failure would say nothing about the monitor.
Measured endure(const TempDir& dir, const std::string& scenario) {
    const Finished alone = run(workload("hazards", scenario), {TempDir().path()});
    CAPTURE(alone.err);
    REQUIRE(alone.status == 0);
    return measure_success(dir, workload("hazards", scenario));
}

// The names of the system calls between the workload's two marks.
Words steady_calls(const std::string& trace) {
    Words names;
    std::istringstream in(trace);
    int marks = 0;
    for (std::string line; std::getline(in, line);) {
        const std::string name = line.substr(0, line.find('('));
        if (name == "getsid")
            ++marks;
        else if (marks == 1)
            names.push_back(name);
    }
    return names;
}

} // namespace

TEST_CASE("I/O in a signal handler that interrupts I/O loses no count", "[safety]") {
    const TempDir dir;
    const Measured measured = endure(dir, "signal_handler");
    const int64_t interrupted = std::stoll(measured.out);
    const Files files(measured, dir);
    files.check("/dev/null", {{"writes", interrupted + 1000}, {"bytes_written", interrupted + 3000}});
    files.check("handler", {{"opens", 1000}, {"bytes_written", 1000}});
    check_nothing_unseen(measured);
}

TEST_CASE("counting goes on after longjmp out of a read", "[safety]") {
    const TempDir dir;
    const Measured measured = endure(dir, "long_jump");
    check_counts(measured.file(dir / "file"), {{"writes", 20}, {"bytes_written", 200}});
    check_counts(measured.totals(), {{"reads", 0}});
}

TEST_CASE("a thread is cancelled in a read or a stream, and not in a seek or a stat", "[safety]") {
    const TempDir dir;
    check_counts(endure(dir, "cancellation").file(dir / "file"), {{"writes", 10}, {"bytes_written", 100}});
}

TEST_CASE("every kind of fork works while other threads do I/O", "[safety]") {
    const TempDir dir;
    const Measured measured = endure(dir, "fork_among_threads");
    const Files files(measured, dir);
    files.check("children", {{"bytes_written", 210}, {"POSIX_MAX_BYTE_WRITTEN", 209}});
    files.check("new", {{"opens", 21}, {"bytes_written", 21}});
    CHECK(files.sum("bytes_written") == 210 + 21 + std::stoll(measured.out) + std::ssize(measured.out));
    check_counts(measured.totals(), {{"processes", 22}});
}

TEST_CASE("a vfork child's dup2 and close leave the parent's descriptors alone", "[safety]") {
    const TempDir dir;
    const Files files(endure(dir, "vfork_redirects"), dir);
    files.check("parent", {{"bytes_written", 200}, {"POSIX_MAX_BYTE_WRITTEN", 199}});
    files.check("child", {{"bytes_written", 6}, {"POSIX_MAX_BYTE_WRITTEN", 5}});
}

TEST_CASE("a program may close every descriptor, and finds none that is not its own", "[safety]") {
    const TempDir dir;
    const Files files(endure(dir, "closes_everything"), dir);
    for (const auto& [name, size] :
         Counts{{"loop", 1}, {"closefrom", 2}, {"close_range", 3}, {"last", 4}, {"file-0299", 10}}) {
        files.check(name, {{"bytes_written", size}});
        CHECK(std::ssize(read_file(dir / name)) == size);
    }
}

TEST_CASE("the highest descriptor is counted, and invalid ones fail as usual", "[safety]") {
    const TempDir dir;
    check_counts(endure(dir, "highest_descriptor").file(dir / "file"), {{"bytes_written", 106}, {"writes", 2}});
}

TEST_CASE("totals stay exact in a program that has no descriptor to spare", "[safety]") {
    const TempDir dir;
    const Measured measured = endure(dir, "no_descriptor_left");
    check_counts(measured.totals(), {{"bytes_written", 3000}, {"writes", 300}});
    CHECK(Files(measured, dir).sum("bytes_written") == 3000);
}

TEST_CASE("bad pointers give EFAULT", "[safety]") {
    const std::string scenario = GENERATE("bad_pointers", "bad_environment", "bad_control_block");
    const TempDir dir;
    check_counts(endure(dir, scenario).totals(), {{"bytes_written", 10}, {"bytes_read", 0}});
}

TEST_CASE("errno and dlerror are kept, on success and on failure", "[safety]") {
    const TempDir dir;
    const Measured measured = endure(dir, "keeps_errno");
    check_counts(measured.totals(), {{"bytes_written", 2 * 302}});
    CHECK(measured.rows({"--per-rank"}).at(0).at("ending") == "exit status 0"); // the exec failed
}

TEST_CASE("calls count from inside an allocator before any constructor, and after the destructors", "[safety]") {
    const TempDir dir;
    const Files files(measure_success(dir, workload("early")), dir);
    for (const auto& [name, size] : Counts{{"preinit", 1}, {"constructor", 2}, {"destructor", 3}, {"final-flush", 4}})
        files.check(name, {{"bytes_written", size}});
}

// A trace has to grow.
TEST_CASE("the steady state makes no extra system call", "[safety][untraced]") {
    const TempDir dir;
    // Without a vDSO, reading the clock is a system call of the machine's making.
    const Words command =
        Words{"strace", "-o", "trace", "-e", "trace=!clock_gettime"} + workload("hazards", "steady_state");
    REQUIRE(run(command, {dir.path()}).status == 0);
    const Words alone = steady_calls(read_file(dir / "trace"));
    REQUIRE(alone.size() == 600);

    const Measured measured = measure_success(dir, command);
    CHECK(steady_calls(read_file(dir / "trace")) == alone);
    check_counts(measured.file(dir / "file"), {{"writes", 110}, {"reads", 110}});
}

TEST_CASE("short threads reuse slots and lose no count, even from their key destructors", "[safety]") {
    const TempDir dir;
    const Words command = iogauge({"run", "-q", "-o", "out", "--"}) + workload("hazards", "short_threads");
    REQUIRE(run(command, {dir.path()}).status == 0);
    check_counts(Recorded(dir / "out").file(dir / "file"), {{"writes", 4000}, {"bytes_written", 22'000}});
    // 128 bytes for each of 2,000 threads would be about as much as the first.
    CHECK(bytes_on_disk(dir / "out") < (std::getenv("IOGAUGE_LEVEL") ? 512 : 256) * 1024);
}

TEST_CASE("threads are judged apart, and their times are labelled as a sum", "[safety][timed]") {
    const TempDir dir;
    const Measured measured = endure(dir, "eight_threads");
    const CsvRow file = measured.file(dir / "file");
    check_counts(file, {{"writes", 8 * 2000}, {"POSIX_CONSEC_WRITES", 8 * 1999}});
    const double elapsed = std::stod(measured.totals().at("elapsed_seconds"));
    CHECK(std::stod(file.at("POSIX_F_MAX_WRITE_TIME")) <= elapsed);
    CHECK(std::stod(file.at("POSIX_F_WRITE_TIME")) <= 8 * elapsed);
    CHECK(std::stod(file.at("POSIX_F_WRITE_TIME")) > 0);
    CHECK_THAT(measured.text(), Contains("summed time"));
}

TEST_CASE("the smallest thread stack is enough", "[safety]") {
    const TempDir dir;
    check_counts(endure(dir, "tiny_stack").totals(), {{"bytes_written", 300 + 1 + 4}});
}

TEST_CASE("another preloaded library still gets its calls", "[safety]") {
    const TempDir dir;
    const std::string tool = built("tests/run/libother_tool.so");
    const Words writes = workload("descriptors", "writes");
    const bool tool_first = GENERATE(false, true);
    CAPTURE(tool_first);
    const Measured measured =
        tool_first ? measure_success(dir, shell(R"(LD_PRELOAD="$0:$LD_PRELOAD" "$@")") + Words{tool} + writes)
                   : measure_success(dir, writes, {}, {{"LD_PRELOAD", tool}});
    CHECK(read_file(dir / "write").starts_with('#'));
    check_counts(measured.file(dir / "write"), {{"writes", 1}, {"bytes_written", 300}});
}

} // namespace iogauge::test
