// A job keeps its data however it ends, and runs on whatever happens to its recording.
#include "run/checks.hpp"

#include <csignal>

namespace iogauge::test {

namespace {

const Counts all_the_work{{"bytes_written", 1000}, {"writes", 10}};
const Counts all_the_files{{"bytes_written", 20'000}, {"writes", 2000}};

void check_only_detail_lost(const Recorded& recorded, const TempDir& dir, const std::string& note) {
    check_counts(recorded.totals(), all_the_files);
    const Files files(recorded, dir);
    CHECK(files.sum("bytes_written") == 20'000);
    CHECK(files["(other files)"].number("bytes_written") > 0);
    CHECK_THAT(recorded.text(), Contains(note));
}

} // namespace

TEST_CASE("every completed call is kept, and the report says how the program ended", "[survival]") {
    const auto [scenario, status, ending] = GENERATE(table<std::string, int, std::string>({
        {"work", 0, "exit status 0"},
        {"is_killed", 128 + SIGKILL, "killed by SIGKILL"},
        {"crashes", 128 + SIGSEGV, "killed by SIGSEGV"},
        {"exits_at_once", 3, "exit status 3, by _exit"},
        {"executes_unmeasured", 0, "ended by exec"},
    }));
    const bool as_child = GENERATE(false, true);
    const Words command =
        (as_child ? Words{"bash", "-c", R"("$@"; exit $?)", "bash"} : Words{}) + workload("jobs", scenario);
    CAPTURE(command);
    const TempDir dir;
    const Measured measured = measure(dir, command);
    CHECK(measured.status == status);
    check_counts(measured.file(dir / "file"), all_the_work);
    CHECK_THAT(measured.rows({"--per-rank"}).back().at("ending"), Contains(ending));
    CHECK_THAT(measured.text(), Contains(ending));
}

TEST_CASE("a process is one process through exec", "[survival]") {
    const TempDir dir;
    const Measured measured = measure(dir, workload("jobs", "executes"));
    CHECK(measured.status == 4);
    check_counts(measured.file(dir / "file"), {{"bytes_written", 1005}, {"POSIX_MAX_BYTE_WRITTEN", 1004}});
    check_counts(measured.totals(), {{"processes", 1}});
}

TEST_CASE("a child whose only I/O is the flush at exit has ended normally", "[survival]") {
    const TempDir dir;
    const auto processes = measure_success(dir, workload("jobs", "forks_with_full_buffer")).rows({"--per-rank"});
    REQUIRE(processes.size() == 2);
    for (const CsvRow& process : processes) {
        check_counts(process, {{"bytes_written", 4}});
        CHECK(process.at("ending") == "exit status 0");
    }
}

TEST_CASE("a running job can be reported on", "[survival]") {
    const TempDir dir;
    Running job(iogauge({"run", "-q", "-o", "out", "--"}) + workload("jobs", "pauses"), {dir.path()});
    REQUIRE(job.await_output("ready"));
    const Recorded recorded(dir / "out");
    check_counts(recorded.file(dir / "file"), all_the_work);
    CHECK(recorded.totals().at("ending") == "still running");

    SECTION("and goes on") {
        CHECK(job.finish().status == 0);
        check_counts(recorded.file(dir / "later"), {{"bytes_written", 1}});
        CHECK(recorded.totals().at("ending") == "exit status 0");
    }
    SECTION("and after it is killed together with iogauge") {
        REQUIRE(kill(-job.pid(), SIGKILL) == 0);
        CHECK(job.finish().signal == SIGKILL);
        CHECK(eventually([&] { return recorded.totals().at("ending").starts_with("end not recorded"); }));
        check_counts(recorded.file(dir / "file"), all_the_work);
    }
}

TEST_CASE("multiprocessing workers are all there, whether they _exit or are terminated", "[survival]") {
    const std::string method = GENERATE("fork", "spawn");
    CAPTURE(method);
    const TempDir dir;
    write_file(dir / "workers.py", R"(
import multiprocessing, signal, sys

def work(index, done):
    with open(f"part-{index}", "wb") as part:
        part.write(bytes(1000 * (index + 1)))
    done.release()
    if index == 0:
        signal.pause()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    done = context.Semaphore(0)
    workers = [context.Process(target=work, args=(index, done)) for index in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        done.acquire()
    workers[0].terminate()
    for worker in workers:
        worker.join()
)");
    const Measured measured = measure_success(dir, {"python3", "workers.py", method});
    const Files files(measured, dir);
    for (int index = 0; index < 3; ++index)
        files.check("part-" + std::to_string(index), {{"bytes_written", 1000 * (index + 1)}});
    CHECK_THAT(measured.text(), Contains("killed by SIGTERM"));
}

TEST_CASE("the recipes of make -j and the stages of their pipelines are all there", "[survival]") {
    const TempDir dir;
    write_file(dir / "input", lines(1000));
    write_file(dir / "Makefile", "all: a b c d\na b c d:\n\tcat input | tr 1 2 | sort > $@\n");
    const Measured measured = measure_success(dir, {"make", "-j4"});
    const Files files(measured, dir);
    files.check("input", {{"bytes_read", 40'000}, {"opens", 4}});
    for (const char* target : {"a", "b", "c", "d"})
        files.check(target, {{"bytes_written", 10'000}});
    check_counts(measured.totals(), {{"processes", 1 + 4 * 4}});
    check_nothing_unseen(measured);
}

TEST_CASE("a child that keeps only LD_PRELOAD is still measured", "[survival]") {
    const TempDir dir;
    const Words command = GENERATE(shell(R"(env -i LD_PRELOAD="$LD_PRELOAD" /bin/sh -c 'echo four > file')"),
                                   workload("jobs", "spawns_with_preload_alone"));
    check_counts(measure_success(dir, command).file(dir / "file"), {{"bytes_written", 5}});
}

TEST_CASE("the bytes of a child that clears its environment are reported as unseen", "[survival]") {
    const TempDir dir;
    const Measured measured =
        measure_success(dir, {"env", "-i", "dd", "if=/dev/zero", "of=file", "bs=100000", "count=3", "status=none"});
    const CsvRow totals = measured.totals();
    check_counts(totals, {{"bytes_written", 0}, {"unseen_bytes_written", 300'000}});
    CHECK(totals.number("unseen_bytes_read") >= 300'000);
    CHECK(totals.number("unseen_bytes_read") < 330'000);
    CHECK_THAT(measured.text(), Contains("some I/O bypassed the library"));
}

TEST_CASE("past --max-files, files share a row", "[survival]") {
    const TempDir dir;
    const Measured measured = measure_success(dir, workload("jobs", "many_files"), {"--max-files", "50"});
    check_only_detail_lost(measured, dir, "raise it with --max-files");
    CHECK(Files(measured, dir).size() <= 51);
    check_counts(measured.file(dir / "file-0040"), {{"bytes_written", 10}});
}

TEST_CASE("a file-size limit costs detail, not the run", "[survival]") {
    const TempDir dir;
    SECTION("when the recording cannot grow") {
        const Words command = Words{"prlimit", "--fsize=65536"} + workload("jobs", "many_files");
        check_only_detail_lost(measure_success(dir, command), dir, "the recording could not grow");
    }
    SECTION("when it cannot even begin") {
        const Words command = Words{"prlimit", "--fsize=100"} + workload("jobs", "many_files");
        check_only_detail_lost(measure_success(dir, command), dir, "could not make a recording of their own");
    }
    SECTION("when it binds iogauge itself") {
        const Words command = Words{"prlimit", "--fsize=1000"} + iogauge({"run", "-o", "out", "--"});
        const Finished finished = run(command + workload("jobs", "work"), {dir.path()});
        CHECK(finished.status == 0);
        CHECK(fs::file_size(dir / "file") == 1000);
        CHECK_THAT(finished.err, Contains("File too large") && Contains("unmeasured"));
    }
}

TEST_CASE("a full disk costs detail, not the run", "[full-disk]") {
    const Words in_namespace{"unshare", "-Urm"};
    if (const Finished probe = run(in_namespace + shell("mount -t tmpfs none ."), {TempDir().path()});
        probe.status != 0)
        skip("cannot mount a small disk in a user namespace: " + probe.err);

    const TempDir dir;
    // The mount ends with its namespace, so the recording is copied out. It stands for a disk, which no budget spares.
    const auto run_on_small_disk = [&](const std::string& preparation, const Words& command) {
        const std::string script = "mkdir disk && mount -t tmpfs -o size=128k none disk || exit; " + preparation +
                                   R"("$@" && cp -r disk copy)";
        Finished finished = run(in_namespace + shell(script) + Words{"sh"} +
                                    iogauge({"run", "-q", "-o", "disk/out", "--max-memory", "1G", "--"}) + command,
                                {dir.path()});
        CAPTURE(finished.err);
        REQUIRE(finished.status == 0);
        CHECK(fs::file_size(dir / "file-1999") == 10);
        return finished;
    };
    const Words many_files = workload("jobs", "many_files");
    const Recorded recorded(dir / "copy/out");
    SECTION("when it fills during the run") {
        run_on_small_disk("", many_files);
        check_only_detail_lost(recorded, dir, "the recording could not grow");
    }
    SECTION("when it has room for a process's first pages alone") {
        const std::string fill = R"(fallocate -l $(($(stat -f -c %a disk) * 4096 - 8192)) disk/ballast; exec "$@")";
        run_on_small_disk("", Words{"env", "IOGAUGE_LEVEL=none"} + shell(fill) +
                                  Words{"sh", "env", "IOGAUGE_LEVEL=time"} + many_files);
        check_counts(recorded.totals(), {{"bytes_written", 20'000}});
        CHECK_THAT(recorded.text(), Contains("the recording could not grow") && !Contains("of their own"));
    }
    SECTION("when it is full before a child starts") {
        run_on_small_disk("", shell(R"(head -c 128k /dev/zero > disk/ballast 2>&-; "$@")") + Words{"sh"} + many_files);
        check_counts(recorded.totals(), {{"bytes_written", 20'000 + std::ssize(read_file(dir / "copy/ballast"))}});
        CHECK_THAT(recorded.text(), Contains("could not make a recording of their own"));
    }
    SECTION("when it is full from the start") {
        CHECK_THAT(run_on_small_disk("fallocate -l 128k disk/ballast; ", many_files).err,
                   Contains("No space left on device") && Contains("unmeasured"));
    }
}

TEST_CASE("five million calls are all counted", "[scale]") {
    const TempDir dir;
    const Measured measured = measure_success(dir, workload("jobs", "many_calls"));
    check_counts(measured.file("/dev/null"), {{"writes", 5'000'000}, {"bytes_written", 5'000'000}});
    check_nothing_unseen(measured);
}

} // namespace iogauge::test
