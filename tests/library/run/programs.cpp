// Real programs: each file's bytes are the known truth, and the program behaves as it does alone.
#include "run/checks.hpp"

namespace iogauge::test {

namespace {

constexpr int64_t input_size = 300'000;

struct Compared {
    Files files;
    int64_t output_size;
};

// Runs a command that may read "input" and write "output", first alone and then measured.
Compared compare_with_unmeasured(const Words& command, int status = 0) {
    CAPTURE(command);
    const TempDir dir;
    write_file(dir / "input", lines(input_size / 10));
    const Finished alone = run(command, {dir.path()});
    REQUIRE(alone.status == status);
    const std::string output = read_file(dir / "output");
    fs::remove(dir / "output");

    const Measured measured = measure(dir, command);
    CHECK(measured.status == alone.status);
    CHECK((measured.out == alone.out));
    CHECK(measured.err == alone.err);
    CHECK((read_file(dir / "output") == output));
    check_nothing_unseen(measured);
    return {Files(measured, dir), static_cast<int64_t>(output.size())};
}

void check_filter(const Words& command) {
    CAPTURE(command);
    const Compared compared = compare_with_unmeasured(command);
    REQUIRE(compared.output_size > 0);
    compared.files.check("input", {{"bytes_read", input_size}, {"bytes_written", 0}});
    compared.files.check("output", {{"bytes_read", 0}, {"bytes_written", compared.output_size}});
}

bool file_system_clones() {
    const TempDir dir;
    write_file(dir / "input", lines(1));
    return run({"cp", "--reflink=always", "input", "output"}, {dir.path()}).status == 0;
}

} // namespace

TEST_CASE("cp", "[programs]") {
    // A clone moves no bytes.
    check_filter({"cp", file_system_clones() ? "--reflink=never" : "--reflink=auto", "input", "output"});
}

TEST_CASE("common tools read their whole input and write their whole output", "[programs]") {
    check_filter(GENERATE(shell("cat input > output"), shell("cat < input | cat > output"),
                          Words{"tar", "--mtime=@0", "-cf", "output", "input"}, shell("md5sum input > output"),
                          shell("sort input > output"), Words{"sort", "-o", "output", "input"},
                          shell("sed s/5/five/ input > output"), shell("gzip -nc input > output"),
                          Words{"python3", "-c", "open('output', 'w').write(open('input').read().upper())"},
                          Words{"python3", "-c", "import shutil; shutil.copyfile('input', 'output')"}));
}

TEST_CASE("dd makes a call for each block", "[programs]") {
    const Files files = compare_with_unmeasured({"dd", "if=input", "of=output", "bs=1000", "status=none"}).files;
    files.check("input", {{"bytes_read", input_size}, {"reads", 301}, {"opens", 1}});
    files.check("output", {{"bytes_written", input_size}, {"writes", 300}, {"POSIX_CONSEC_WRITES", 299}});
}

TEST_CASE("a program that fails keeps its message and status", "[programs]") {
    compare_with_unmeasured({"md5sum", "input", "missing"}, 1).files.check("input", {{"bytes_read", input_size}});
}

TEST_CASE("a Fortran program's formatted and unformatted files", "[programs]") {
    const Files files = compare_with_unmeasured(workload("records")).files;
    files.check("input", {{"bytes_read", input_size}});
    files.check("output", {{"bytes_written", input_size}});
    files.check("binary", {{"POSIX_MAX_BYTE_WRITTEN", 4 + 8000 + 4 - 1}}); // a record has its length at both ends
}

TEST_CASE("an fstream is one file, though it is opened as a stream and used as a descriptor", "[programs]") {
    compare_with_unmeasured(workload("file_streams"))
        .files.check("output", {{"bytes_written", 1 << 20}, {"bytes_read", 1 << 20}, {"opens", 2}});
}

TEST_CASE("fio's engines move their known bytes", "[programs]") {
    const std::string engine = GENERATE("psync", "posixaio", "libaio");
    CAPTURE(engine);
    const TempDir dir;
    write_file(dir / "data", std::string(1 << 20, 'x'));
    const Measured measured =
        measure_success(dir, {"fio", "--minimal", "--filename=data", "--size=1m", "--bs=4k", "--iodepth=4",
                              "--ioengine=" + engine, "--name=out", "--rw=write", "--name=in", "--rw=randread"});
    Files(measured, dir)
        .check("data", {{"bytes_written", 1 << 20}, {"writes", 256}, {"bytes_read", 1 << 20}, {"reads", 256}});
    CHECK_THAT(measured.out, Contains(";in;0;0;1024;")); // fio's own word: no error, and 1,024 KiB read
}

} // namespace iogauge::test
