// Every family of replaced functions, in a plain and a fortified 64-bit build, and the library's symbols.
#include "run/checks.hpp"

#include <csignal>
#include <set>
#include <sstream>

namespace iogauge::test {

namespace {

// Each test that uses this runs once for each build.
std::string either_build(const std::string& program) {
    return program + GENERATE(as<std::string>{}, "", "-fortified");
}

struct Scene {
    TempDir dir;
    std::string program;

    explicit Scene(const std::string& name, const Words& inputs = {}, int input_lines = 100)
        : program(either_build(name)) {
        for (const std::string& input : inputs)
            write_file(dir / input, lines(input_lines));
    }

    [[nodiscard]] Measured play(const Words& command) const {
        Measured measured = measure_success(dir, command);
        check_nothing_unseen(measured);
        return measured;
    }
    [[nodiscard]] Measured measured(const std::string& scenario) const { return play(workload(program, scenario)); }
    [[nodiscard]] Files files(const std::string& scenario) const { return {measured(scenario), dir}; }
};

Words split(const std::string& text, char separator) {
    Words words;
    std::istringstream in(text);
    for (std::string word; std::getline(in, word, separator);)
        words.push_back(word);
    return words;
}

std::set<std::string> symbols(const std::string& file, const std::string& selection) {
    const Finished listing = run({"nm", "-D", "--format=posix", selection, built(file)});
    REQUIRE(listing.status == 0);
    std::set<std::string> names;
    for (const std::string& line : split(listing.out, '\n'))
        if (split(line, ' ').at(1) != "A") // a version's name
            names.insert(line.substr(0, line.find_first_of("@ ")));
    return names;
}

// The names in a table's first column.
std::set<std::string> names_in(const fs::path& table) {
    Words rows = split(read_file(table), '\n');
    std::erase_if(rows, [](const std::string& row) { return row.empty() || row.starts_with('#'); });
    REQUIRE(rows.size() > 1);
    std::set<std::string> names;
    for (size_t row = 1; row < rows.size(); ++row)
        for (const std::string& name : split(split(rows[row], '\t').front(), ' '))
            names.insert(name.substr(0, name.find('>')));
    return names;
}

} // namespace

TEST_CASE("each form of write is one call at its offset", "[entry-points]") {
    const Scene scene("descriptors");
    CAPTURE(scene.program);
    const Measured measured = scene.measured("writes");
    const Files files(measured, scene.dir);
    for (const char* form : {"write", "writev", "pwritev2-here", "SYS_write", "dprintf"})
        files.check(form, {{"bytes_written", 300}, {"writes", 1}, {"POSIX_MAX_BYTE_WRITTEN", 299}});
    for (const char* form : {"pwrite", "pwritev", "pwritev2", "SYS_pwrite64"})
        files.check(form, {{"bytes_written", 300}, {"writes", 1}, {"POSIX_MAX_BYTE_WRITTEN", 799}});
    check_counts(measured.totals(), {{"bytes_written", 9 * 300}, {"writes", 9}, {"reads", 0}});
}

TEST_CASE("each form of read is one call at its offset", "[entry-points]") {
    const Words from_start{"read", "readv", "preadv2-here", "SYS_read"};
    const Words positioned{"pread", "preadv", "preadv2", "SYS_pread64"};
    const Scene scene("descriptors", from_start + positioned);
    CAPTURE(scene.program);
    const Files files = scene.files("reads");
    for (const std::string& form : from_start)
        files.check(form, {{"bytes_read", 300}, {"reads", 1}, {"opens", 1}, {"POSIX_MAX_BYTE_READ", 299}});
    for (const std::string& form : positioned)
        files.check(form, {{"bytes_read", 300}, {"reads", 1}, {"opens", 1}, {"POSIX_MAX_BYTE_READ", 799}});
}

TEST_CASE("the fortified builds do use the other forms, which still catch an overflow", "[entry-points]") {
    const auto imports = [](const std::string& program) {
        const auto names = symbols("tests/run/" + program, "--undefined-only");
        return Words(names.begin(), names.end());
    };
    CHECK_THAT(imports("descriptors"), Contains(Words{"open", "openat", "pread", "pwritev", "stat"}));
    CHECK_THAT(imports("descriptors-fortified"),
               Contains(Words{"__open64_2", "__openat64_2", "__read_chk", "__pread64_chk", "__recv_chk", "stat64"}));
    CHECK_THAT(imports("streams-fortified"), Contains(Words{"__fprintf_chk", "__fgets_chk", "__overflow", "__uflow"}));

    const TempDir dir;
    CHECK(measure(dir, workload("descriptors-fortified", "overflow")).signal == SIGABRT);
}

TEST_CASE("each form of open names its file and passes its mode on", "[entry-points]") {
    const Scene scene("descriptors", {"open_2", "openat_2"});
    CAPTURE(scene.program);
    const Files files = scene.files("opens");
    const Counts used_once{{"opens", 1}, {"bytes_written", 10}};
    for (const char* form : {"open", "openat", "creat", "SYS_openat"}) {
        files.check(form, {{"opens", 1}, {"bytes_written", 10}, {"POSIX_MODE", 0640}});
        CHECK((fs::status(scene.dir / form).permissions() & fs::perms::owner_all) == fs::perms{0600});
    }
    for (const char* form : {"open_2", "openat_2", "/memfd:scratch"})
        files.check(form, used_once);
    for (const char* form : {"mkstemp", "mkostemps"})
        files.check(fs::read_symlink(scene.dir / form), used_once);
}

TEST_CASE("stats, seeks, syncs and other metadata calls", "[entry-points]") {
    const Scene scene("descriptors");
    CAPTURE(scene.program);
    const Measured measured = scene.measured("metadata");
    Files(measured, scene.dir)
        .check("file", {{"POSIX_STATS", 6}, {"POSIX_SEEKS", 2}, {"POSIX_FSYNCS", 1}, {"POSIX_FDSYNCS", 2}});
    check_counts(measured.totals(), {{"metadata_calls", 17}, {"syncs", 3}});
}

TEST_CASE("a copy inside the kernel is a read and a write", "[entry-points]") {
    const Scene scene("descriptors", {"sendfile", "copy_file_range", "splice"});
    CAPTURE(scene.program);
    const Files files = scene.files("copies");
    for (const std::string form : {"sendfile", "copy_file_range", "splice"}) {
        files.check(form, {{"bytes_read", 300}, {"reads", 1}, {"POSIX_MAX_BYTE_READ", form == "sendfile" ? 799 : 299}});
        files.check(
            form + "-to",
            {{"bytes_written", 300}, {"writes", 1}, {"POSIX_MAX_BYTE_WRITTEN", form == "copy_file_range" ? 799 : 299}});
    }
    files.check("(pipes)", {{"bytes_read", 900}, {"reads", 3}, {"bytes_written", 900}, {"writes", 3}});
}

TEST_CASE("sockets and event counters", "[entry-points]") {
    const Scene scene("descriptors");
    CAPTURE(scene.program);
    const Files files = scene.files("sockets");
    constexpr int bytes = 1 + 2 + 4 + 300 + 600;
    files.check("(sockets)", {{"bytes_read", bytes}, {"reads", 5}, {"bytes_written", bytes}, {"writes", 5}});
    files.check("(other descriptors)", {{"bytes_read", 8}, {"bytes_written", 8}});
}

TEST_CASE("offsets follow the open file", "[entry-points]") {
    const Scene scene("descriptors", {"file"});
    CAPTURE(scene.program);
    SECTION("through dup") {
        scene.files("duplicates")
            .check("file", {{"POSIX_DUPS", 4}, {"POSIX_CONSEC_WRITES", 3}, {"POSIX_MAX_BYTE_WRITTEN", 499}});
    }
    SECTION("with O_APPEND, which overrules pwrite") {
        scene.files("appends").check("file", {{"bytes_written", 300}, {"POSIX_MAX_BYTE_WRITTEN", 1299}});
        CHECK(fs::file_size(scene.dir / "file") == 1300);
    }
    SECTION("through rename") {
        const Files files = scene.files("renames");
        files.check("before", {{"bytes_written", 200}, {"POSIX_MAX_BYTE_WRITTEN", 199}, {"POSIX_RENAME_SOURCES", 1}});
        files.check("after", {{"bytes_written", 50}, {"POSIX_MAX_BYTE_WRITTEN", 249}, {"POSIX_RENAME_TARGETS", 1}});
    }
    SECTION("into a child, which starts its own counts") {
        const Measured measured = scene.measured("forks");
        const auto processes = measured.rows({"--per-rank"});
        REQUIRE(processes.size() == 2);
        check_counts(processes[0], {{"bytes_written", 100}});
        check_counts(processes[1], {{"bytes_written", 10}});
        Files(measured, scene.dir).check("file", {{"bytes_written", 110}, {"POSIX_MAX_BYTE_WRITTEN", 109}});
    }
    SECTION("and back from it") {
        scene.files("resumes_after_child").check("file", {{"bytes_written", 111}, {"POSIX_MAX_BYTE_WRITTEN", 110}});
    }
}

TEST_CASE("inherited descriptors have their names and positions", "[entry-points]") {
    const Scene scene("descriptors", {"input", "log"});
    const std::string redirection = GENERATE(">", ">>");
    CAPTURE(scene.program, redirection);
    const std::string script = R"({ dd bs=50 skip=1 count=0 status=none; "$0" inherited; } <input )";
    const Files files(scene.play(shell(script + redirection + "log 2>&1") + workload(scene.program)), scene.dir);
    files.check("input", {{"bytes_read", 100}, {"POSIX_MAX_BYTE_READ", 149}});
    files.check("log", {{"bytes_written", 100},
                        {"POSIX_CONSEC_WRITES", 9},
                        {"POSIX_MAX_BYTE_WRITTEN", redirection == ">" ? 99 : 1099}});
}

TEST_CASE("relative names follow chdir, fchdir, openat and nftw", "[entry-points]") {
    const Scene scene("descriptors");
    CAPTURE(scene.program);
    const Files files = scene.files("names");
    for (const auto& [name, bytes] : Counts{{"file", 1}, {"a/file", 12}, {"a/b/file", 13}, {"c/file", 4}, {"last", 5}})
        files.check(name, {{"bytes_written", bytes}});
}

TEST_CASE("each form of stream output counts its bytes once", "[entry-points]") {
    const Scene scene("streams");
    CAPTURE(scene.program);
    const Measured measured = scene.measured("writes");
    const Files files(measured, scene.dir);
    const Words by_lines{"fprintf", "fwrite", "fwrite_unlocked", "fputs", "fwprintf", "fputws", "fdopen", "unbuffered"};
    for (const std::string& form : by_lines + Words{"fputc", "putc_unlocked"})
        files.check(form, {{"bytes_written", 10'000},
                           {"STDIO_BYTES_WRITTEN", 10'000},
                           {"STDIO_MAX_BYTE_WRITTEN", 9999},
                           {"opens", 1}});
    for (const std::string& form : by_lines)
        files.check(form, {{"STDIO_WRITES", 1000}});
    files.check("fputc", {{"STDIO_WRITES", 10'000}});
    files.check("unbuffered", {{"writes", 1000}});
    check_counts(measured.totals(), {{"bytes_written", 100'000}});
}

TEST_CASE("each form of stream input counts its bytes once", "[entry-points]") {
    const Words by_lines{"fgets", "fread", "fscanf", "fgetws", "getline"};
    const Words forms = by_lines + Words{"fgetc", "getc_unlocked", "ungetc"};
    const Scene scene("streams", forms, 1000);
    CAPTURE(scene.program);
    const Files files = scene.files("reads");
    for (const std::string& form : forms)
        files.check(form, {{"bytes_read", 10'000}, {"STDIO_BYTES_READ", 10'000}, {"STDIO_MAX_BYTE_READ", 9999}});
    for (const std::string& form : by_lines)
        files.check(form, {{"STDIO_READS", 1000}});
    files.check("fgetc", {{"STDIO_READS", 10'000}});
}

TEST_CASE("a wide stream's bytes are those of its encoding", "[entry-points]") {
    const Scene scene("streams");
    CAPTURE(scene.program);
    scene.files("multibyte").check("file", {{"bytes_written", 6}, {"STDIO_BYTES_WRITTEN", 6}});
}

TEST_CASE("no total adds the stream and descriptor layers", "[entry-points]") {
    const Scene scene("streams");
    CAPTURE(scene.program);
    const Measured measured = scene.measured("round_trip");
    const Counts each_way{{"bytes_read", 10'000}, {"bytes_written", 10'000}};
    Files(measured, scene.dir).check("file", each_way);
    check_counts(measured.totals(), each_way);
}

TEST_CASE("streams that the program did not open by name", "[entry-points]") {
    const Scene scene("streams", {"input"});
    CAPTURE(scene.program);
    SECTION("the standard ones") {
        const Files files(scene.play(shell(R"("$0" standard <input >out 2>err)") + workload(scene.program)), scene.dir);
        files.check("input", {{"bytes_read", 1000}, {"STDIO_BYTES_READ", 10}});
        files.check("out", {{"bytes_written", 21}, {"STDIO_BYTES_WRITTEN", 21}, {"STDIO_WRITES", 3}});
        const auto message = static_cast<int64_t>(std::string("x: No such file or directory\n").size());
        files.check("err", {{"bytes_written", message}, {"STDIO_BYTES_WRITTEN", message}});
    }
    SECTION("after freopen and dup2") {
        const Files files = scene.files("reopens");
        for (const auto& [name, bytes] : Counts{{"first", 100}, {"second", 20}, {"third", 3}})
            files.check(name, {{"bytes_written", bytes}, {"STDIO_BYTES_WRITTEN", bytes}});
    }
    SECTION("popen") {
        const Files files = scene.files("pipes");
        files.check("file", {{"bytes_read", 500}, {"bytes_written", 500}});
        files.check("(pipes)", {{"bytes_read", 1000}, {"bytes_written", 1000}});
    }
    SECTION("one in memory does no I/O") {
        check_counts(scene.measured("in_memory").totals(), {{"bytes_written", 0}, {"writes", 0}});
    }
}

TEST_CASE("without the stdio hooks, streams count what the program asks for", "[entry-points]") {
    const Scene scene("streams");
    CAPTURE(scene.program);
    const auto unhooked = [&](const Words& command) {
        return measure_success(scene.dir, command, {}, {{"IOGAUGE_STDIO_HOOKS", "0"}});
    };
    const Measured measured = unhooked(workload(scene.program, "round_trip"));
    Files(measured, scene.dir)
        .check("file", {{"bytes_read", 10'000},
                        {"bytes_written", 10'000},
                        {"STDIO_WRITES", 1000},
                        {"STDIO_MAX_BYTE_WRITTEN", -1}});
    CHECK_THAT(measured.text(), Contains("the stdio hooks were off"));
    CHECK_THAT(scene.measured("round_trip").text(), !Contains("stdio hooks"));

    CHECK(unhooked({"sed", "s/ //g", "file"}).out == run({"sed", "s/ //g", scene.dir / "file"}).out);
    unhooked(workload(scene.program, "writes"));
    CHECK(read_file(scene.dir / "putc_unlocked") == lines(1000));
}

TEST_CASE("POSIX aio counts completed bytes for each file", "[async]") {
    const Scene scene("asynchronous", {"file"});
    CAPTURE(scene.program);
    SECTION("single requests, one short and one failed") {
        scene.files("posix_aio")
            .check("file", {{"bytes_written", 4096},
                            {"writes", 1},
                            {"POSIX_MAX_BYTE_WRITTEN", 5095},
                            {"bytes_read", 1000},
                            {"reads", 1},
                            {"POSIX_FSYNCS", 1}});
    }
    SECTION("lists") {
        const Files files = scene.files("posix_aio_lists");
        files.check("first", {{"bytes_written", 8192}, {"writes", 2}, {"bytes_read", 8192}, {"reads", 2}});
        files.check("second", {{"bytes_written", 4096}, {"writes", 1}, {"bytes_read", 4096}, {"reads", 1}});
    }
    SECTION("O_APPEND overrules the request's offset") {
        scene.files("posix_aio_appends").check("file", {{"bytes_written", 4096}, {"POSIX_MAX_BYTE_WRITTEN", 5095}});
        CHECK(fs::file_size(scene.dir / "file") == 5096);
    }
}

TEST_CASE("libaio counts completed bytes for each file, even one that is closed by then", "[async]") {
    const Scene scene("asynchronous");
    CAPTURE(scene.program);
    const Measured measured = scene.measured("libaio");
    const Files files(measured, scene.dir);
    files.check("first", {{"bytes_written", 4096}, {"POSIX_MAX_BYTE_WRITTEN", 5095}, {"bytes_read", 1000}});
    files.check("second", {{"bytes_written", 300}, {"writes", 1}});
    check_counts(measured.totals(), {{"writes", 2}, {"reads", 1}});
}

TEST_CASE("a mapped file is listed with its mapped bytes", "[async]") {
    const Scene scene("descriptors", {"file"});
    CAPTURE(scene.program);
    const Measured measured = scene.measured("maps");
    const Files files(measured, scene.dir);
    files.check("file", {{"bytes_mapped", 1000}, {"POSIX_MMAPS", 1}, {"bytes_read", 0}});
    CHECK(files["file"].at("unseen") == "mmap");
    check_counts(measured.totals(), {{"bytes_mapped", 1000}});
    CHECK_THAT(measured.text(), Contains("through mmap is unknown"));
}

TEST_CASE("io_uring is named, and its bytes are unknown rather than zero", "[io-uring]") {
    constexpr int refused = 77;
    const Words command = workload("asynchronous", "uring");
    if (run(command, {TempDir().path()}).status == refused)
        skip("the kernel refuses io_uring");
    const TempDir dir;
    const Measured measured = measure_success(dir, command);
    CHECK(fs::file_size(dir / "file") == 4096);
    const CsvRow file = measured.file(dir / "file");
    CHECK(file.at("bytes_written").empty());
    CHECK(file.at("unseen") == "io_uring");
    CHECK_THAT(measured.text(), Contains("used io_uring") && Contains("unknown, not zero"));
}

TEST_CASE("the library exports what it replaces and its own interface, and nothing else", "[library]") {
    std::set<std::string> exported = symbols("src/libiogauge.so", "--defined-only");
    for (const std::string& name : names_in(source("events/not_replaced.tsv"))) {
        CAPTURE(name);
        CHECK_FALSE(exported.contains(name));
    }
    for (const std::string& name : names_in(source("events/entry_points.tsv"))) {
        CAPTURE(name);
        CHECK(exported.erase(name) == 1);
    }
    for (const std::string& name : names_in(source("events/openmp.tsv"))) {
        CAPTURE(name);
        CHECK(exported.erase("GOMP_" + name) == 1);
    }
    std::erase_if(exported, [](const std::string& name) {
        return name.starts_with("iogauge_") || name.starts_with("MPI_") || name.starts_with("PMPI_") ||
               name == "pthread_create" || name == "ompt_start_tool" || name == "__gmon_start__";
    });
    CAPTURE(exported);
    CHECK(exported.empty());
}

TEST_CASE("every specified entry point is replaced, or left alone for a stated reason", "[specified-symbols]") {
    std::set<std::string> missing = names_in(shared("specs/entry-points.tsv"));
    REQUIRE(missing.size() > 400);
    for (const auto& known :
         {symbols("src/libiogauge.so", "--defined-only"), names_in(source("events/not_replaced.tsv"))})
        std::erase_if(missing, [&](const std::string& name) { return known.contains(name); });
    CAPTURE(missing);
    CHECK(missing.empty());
}

} // namespace iogauge::test
