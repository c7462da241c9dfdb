// Reports on a recording whose bytes are damaged. These tests are C++ because they need the layout of its header.
#include "core/recording/layout.hpp"
#include "use_files.hpp"

#include <cmath>
#include <cstring>
#include <random>
#include <sys/stat.h>

namespace iogauge::test {
namespace {

using Catch::Contains;
using recording::Header;
using Damage = std::function<void(const fs::path&)>;

constexpr long most_kib = 100 << 10;

Words three_processes() {
    return split("write 100 first fork write 20 second read 20 second fork write 3 third", ' ');
}

Damage cut_to(uint64_t size) {
    return [=](const fs::path& file) { fs::resize_file(file, size); };
}

Damage replace_with(const std::string& content) {
    return [=](const fs::path& file) { write_file(file, content); };
}

template <class T>
Damage overwrite(size_t offset, T value) {
    return [=](const fs::path& file) {
        std::string bytes = read_file(file);
        std::memcpy(&bytes[offset], &value, sizeof value);
        write_file(file, bytes);
    };
}

void claim_many_gigabytes(const fs::path& file) {
    constexpr uint64_t size = uint64_t{64} << 30;
    overwrite(offsetof(Header, used), size)(file);
    overwrite(offsetof(Header, extent), size)(file);
    fs::resize_file(file, size); // a hole
}

void become_a_pipe(const fs::path& file) {
    fs::remove(file);
    mkfifo(file.c_str(), 0600);
}

void become_a_broken_link(const fs::path& file) {
    fs::remove(file);
    fs::create_symlink("nowhere", file);
}

} // namespace

TEST_CASE("a bad process file gets a clear error, and hides no other", "[damaged]") {
    const auto [name, damage, reason] = GENERATE(table<std::string, Damage, std::string>({
        {"cut in the magic number", cut_to(5), "truncated"},
        {"cut in the header", cut_to(300), "truncated"},
        {"cut in the records", cut_to(1000), "truncated"},
        {"one byte short", cut_to(recording::Segment::smallest - 1), "truncated"},
        {"text", replace_with("path,bytes\n"), "not an iogauge recording"},
        {"a program", replace_with(read_file(built("tests/command/report/use_files"))), "not an iogauge recording"},
        {"newer", overwrite(offsetof(Header, version), recording::format_version + 1), "use a newer one"},
        {"version 0", overwrite(offsetof(Header, version), uint32_t{0}), "damaged"},
        {"unknown level", overwrite(offsetof(Header, level), uint8_t{200}), "damaged"},
        {"no clock rate", overwrite(offsetof(Header, ns_per_tick), std::nan("")), "damaged"},
        {"used beyond the end", overwrite(offsetof(Header, used), uint64_t{1} << 60), "damaged"},
        {"no first record", overwrite(sizeof(Header), uint64_t{0}), "damaged"},
        {"a wild first record", overwrite(sizeof(Header), ~uint64_t{0}), "damaged"},
        {"huge", claim_many_gigabytes, "damaged"},
        {"a pipe", become_a_pipe, "not a regular file"},
        {"a broken link", become_a_broken_link, "No such file"},
    }));
    CAPTURE(name);
    const TempDir dir;
    const UsedFiles used(dir, three_processes());
    const fs::path file = used.file_of_rank(1);
    damage(file);

    for (const std::string format : {"text", "csv", "json", "darshan-text"}) {
        CAPTURE(format);
        const Finished report = used.report({"--view", "files", "--format", format});
        CHECK(report.status == 1);
        CHECK_THAT(split(report.err, '\n').at(0), Contains(file) && Contains(reason));
        CHECK_THAT(report.out, Contains(dir / "first") && Contains(dir / "third"));
        CHECK_THAT(report.out + report.err, Contains("1 of the recording's files could not be read"));
        CHECK(report.peak_kib < most_kib);
    }
    CHECK(parse_csv(used.report({"--format", "csv"}).out).at(0).number("bytes_written") == 103);

    const Finished alone = run(iogauge({"report", file}));
    CHECK(alone.status == 1);
    CHECK_THAT(alone.err, Contains(file));
    CHECK(alone.out.empty());
}

TEST_CASE("random damage never crashes the report, nor hides a sound process", "[damaged]") {
    const TempDir dir;
    const UsedFiles used(dir, three_processes());
    const fs::path file = used.file_of_rank(1);
    const std::string sound = read_file(file);
    Header header{};
    std::memcpy(&header, sound.data(), sizeof header);
    const Words formats{"text", "csv", "json", "darshan-text"};
    std::mt19937 random(1);
    for (size_t round = 0; round < 200; ++round) {
        std::string bytes = sound;
        for (int hit = 0; hit < 8; ++hit)
            bytes[random() % header.used] = static_cast<char>(random());
        write_file(file, bytes);

        const Finished report = used.report({"--view", "files", "--format", formats[round % formats.size()]});

        CAPTURE(round, report.err);
        REQUIRE(report.status <= 1);
        REQUIRE(report.peak_kib < most_kib);
        REQUIRE_THAT(report.out, Contains(dir / "first") && Contains(dir / "third"));
    }
}

} // namespace iogauge::test
