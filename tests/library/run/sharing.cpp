// What a program shares with its own threads, its descriptors' duplicates, its process group and its terminal.
#include "run/checks.hpp"

#include <csignal>

namespace iogauge::test {

TEST_CASE("a stream that becomes line-buffered is flushed at each line", "[sharing]") {
    const TempDir dir;
    CHECK(measure_success(dir, workload("sharing", "becomes_line_buffered")).out == "one\ntwo\nthree\n");
}

TEST_CASE("threads that reuse each other's descriptor numbers keep their own bytes", "[sharing]") {
    const TempDir dir;
    const Files files(measure_success(dir, workload("sharing", "reopens_in_threads")), dir);
    for (int thread = 0; thread < 8; ++thread)
        files.check(std::to_string(thread), {{"STDIO_BYTES_WRITTEN", 100'000}, {"bytes_written", 100'000}});
}

TEST_CASE("standard output and error share a position, whichever is used first", "[sharing]") {
    const TempDir dir;
    const Measured run =
        measure_success(dir, Words{"sh", "-c", "\"$@\" >log 2>&1", "sh"} + workload("sharing", "alternates_streams"));
    Files(run, dir).check("log", {{"STDIO_BYTES_WRITTEN", 2000}, {"STDIO_MAX_BYTE_WRITTEN", 1999}});
}

TEST_CASE("a write into a buffer that has read ahead has its own offset", "[sharing]") {
    const TempDir dir;
    write_file(dir / "file", lines(400));
    Files(measure_success(dir, workload("sharing", "updates_in_place")), dir)
        .check("file", {{"STDIO_MAX_BYTE_READ", 29}, {"STDIO_MAX_BYTE_WRITTEN", 109}});
}

TEST_CASE("the recording grows without a descriptor that the program could take", "[sharing]") {
    const TempDir dir;
    CHECK(measure_success(dir, workload("sharing", "takes_the_free_descriptor")).totals().number("metadata_calls") >
          40'000);
    CHECK(fs::file_size(dir / "own") == 0);
}

TEST_CASE("a program's umask does not lock its recording away", "[sharing]") {
    const TempDir dir;
    REQUIRE(
        run(iogauge({"run", "-q", "-o", "recording", "--", "sh", "-c", "umask 777; cat /dev/null; :"}), {dir.path()})
            .status == 0);
    REQUIRE_FALSE(fs::is_empty(dir / "recording"));
    for (const auto& file : fs::directory_iterator(dir / "recording"))
        CHECK(file.status().permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("an inherited pipe has a name only if the file system gave it one", "[sharing]") {
    const TempDir dir;
    const Measured job = measure_success(
        dir,
        shell("mkfifo named; printf 12345 | dd bs=5 status=none >named & dd bs=5 status=none <named >/dev/null; wait"));
    check_counts(job.file(dir / "named"), {{"bytes_read", 5}, {"bytes_written", 5}});
    check_counts(job.file("(pipes)"), {{"bytes_read", 5}, {"bytes_written", 5}});
    check_counts(job.file("/dev/null"), {{"bytes_written", 5}});
}

TEST_CASE("a child that outlives the command makes the unseen bytes unknown", "[sharing]") {
    const TempDir dir;
    const Measured job =
        measure_success(dir, shell("mkfifo go; (read line <go; echo late >late) & env -i /bin/cp /bin/sh copy"));
    write_file(dir / "go", "now\n");
    REQUIRE(eventually(
        [&] { return read_file(dir / "late") == "late\n" && job.text().find("still running") == std::string::npos; }));
    CHECK(job.totals().at("unseen_bytes_written").empty());
}

TEST_CASE("a program does not meet a recording that has no name in its working directory", "[sharing]") {
    const TempDir dir;
    write_file(dir / "only", "");
    CHECK(run(iogauge({"run", "-q", "--", "ls", "-A"}), {dir.path()}).out == "only\n");
    CHECK(std::distance(fs::directory_iterator(dir.path()), {}) == 2);
}

TEST_CASE("a pipe closes when the program closes it", "[sharing]") {
    const TempDir dir;
    Running job({"sh", "-c", "\"$0\" run -q -o recording -- sh -c 'exec >&-; read line' | (cat; echo closed)",
                 built("src/iogauge")},
                {dir.path()});
    CHECK(job.await_output("closed"));
}

TEST_CASE("the id of iogauge run stands for its command", "[sharing]") {
    const TempDir dir;
    Running job(iogauge({"run", "-q", "-o", "outer", "--", "sh", "-c", "echo ready; while :; do echo >>log; done"}),
                {dir.path()});
    REQUIRE(job.await_output("ready"));
    const std::string pid = std::to_string(job.pid());
    CHECK(eventually([&] {
        const Finished sample =
            run({built("component/papi_command_line"), "iogauge:::WRITE_BYTES:window=50:pid=" + pid});
        return sample.out.find(" bytes") != std::string::npos && sample.out.find("\t0 bytes") == std::string::npos;
    }));
    REQUIRE(run(iogauge({"attach", pid, "-o", dir / "inner", "--duration", "0.01"})).status == 0);
    CHECK_THAT(Recorded(dir / "inner").text(), Contains("iogauge: sh -c echo ready"));
}

TEST_CASE("a signal arrives once, whether it is sent to the command or to its group", "[sharing]") {
    const bool to_group = GENERATE(false, true);
    CAPTURE(to_group);
    const TempDir dir;
    Running job(iogauge({"run", "-q", "-o", dir / "recording", "--"}) + workload("sharing", "counts_signals"));
    REQUIRE(job.await_output("ready"));
    for (int sent = 0; sent < 5; ++sent)
        REQUIRE(kill(to_group ? -job.pid() : job.pid(), SIGRTMIN) == 0);
    REQUIRE(kill(job.pid(), SIGRTMIN + 1) == 0);
    CHECK(job.finish().out == "ready\n5\n");
}

TEST_CASE("a program that stops itself gives the terminal back to the shell", "[sharing]") {
    const TempDir dir;
    write_file(dir / "job.sh", "set -m\n" + built("src/iogauge") +
                                   " run -q -o recording -- sh -c 'kill -TSTP $$; echo resumed'\necho prompt\nfg\n");
    // script(1) gives the shell a terminal.
    Running shell({"script", "-qec", "bash job.sh", "/dev/null"}, {dir.path()});
    REQUIRE(shell.await_output("\nresumed"));
    CHECK(shell.out().find("prompt") < shell.out().find("\nresumed"));
}

} // namespace iogauge::test
