// The POSIX_ and STDIO_ events. Expected values are worked out from Darshan's rules.
#include "library/papi/event_set.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <thread>
#include <unistd.h>

namespace iogauge::test {
namespace {

// State events remember the whole process's past, so each test keeps to a folder of its own.
struct Files {
    TempDir dir;
    std::string here = ":path=" + dir.path().filename().string() + "/";

    [[nodiscard]] int create(const std::string& name) const {
        return open((dir / name).c_str(), O_RDWR | O_CREAT, 0640);
    }
    void write_new(const std::string& name, size_t size) const { put(Descriptor(create(name)), size); }

    [[nodiscard]] Counts count_all(const std::string& table, const std::function<void()>& work) const {
        // Page faults need `iogauge run --faults`, and are tested in library/mappings.
        const auto needs_no_launcher = [](const EventRow& row) { return !row.name.starts_with("FILE_FAULT"); };
        return count_each(names_of(event_rows({table}), needs_no_launcher), work, "iogauge:::", here + "*");
    }
};

Counts untimed(Counts counts) {
    std::erase_if(counts, [](const auto& count) {
        return count.first.find("_F_") != std::string::npos || count.first.ends_with("TIME_SIZE");
    });
    return without_zeros(counts);
}

void check_in_order(const Counts& counts, const std::string& family, const Words& moments) {
    long long previous = 0;
    for (const std::string& moment : moments) {
        CAPTURE(moment);
        const long long timestamp = counts.at(family + moment + "_TIMESTAMP");
        CHECK(timestamp > 0);
        CHECK(timestamp >= previous);
        previous = timestamp;
    }
}

const Words life_of_a_file = {"OPEN_START", "OPEN_END", "WRITE_START", "WRITE_END",
                              "READ_START", "READ_END", "CLOSE_START", "CLOSE_END"};

} // namespace

TEST_CASE_METHOD(Files, "one set holds every POSIX event", "[files]") {
    struct statfs file_system {};
    REQUIRE(statfs(dir.path().c_str(), &file_system) == 0);
    const long block = file_system.f_bsize;
    REQUIRE(block >= 512);

    long moved = 0;
    const Counts counts = count_all("posix", [&] {
        const Descriptor file(create("data"));
        for (int piece = 0; piece < 3; ++piece)
            moved += put(file, 2001);
        fsync(file);
        fdatasync(file);
        lseek(file, 0, SEEK_SET);
        moved += take(file, 50);
        moved += pread(file, scratch() + 1, 50, 150);
        struct stat status {};
        fstat(file, &status);
        munmap(mmap(nullptr, 100, PROT_READ, MAP_PRIVATE, file, 0), 100);
    });
    REQUIRE(moved == 6103);
    CHECK(untimed(counts) == Counts{{"POSIX_OPENS", 1},
                                    {"POSIX_MODE", 0640},
                                    {"POSIX_SEEKS", 1},
                                    {"POSIX_STATS", 1},
                                    {"POSIX_MMAPS", 1},
                                    {"POSIX_FSYNCS", 1},
                                    {"POSIX_FDSYNCS", 1},
                                    {"POSIX_WRITES", 3},
                                    {"POSIX_BYTES_WRITTEN", 6003},
                                    {"POSIX_MAX_BYTE_WRITTEN", 6002},
                                    {"POSIX_SEQ_WRITES", 2},
                                    {"POSIX_CONSEC_WRITES", 2},
                                    {"POSIX_SIZE_WRITE_1K_10K", 3},
                                    {"POSIX_READS", 2},
                                    {"POSIX_BYTES_READ", 100},
                                    {"POSIX_MAX_BYTE_READ", 199},
                                    {"POSIX_SEQ_READS", 1},
                                    {"POSIX_SIZE_READ_0_100", 2},
                                    {"POSIX_RW_SWITCHES", 1},
                                    {"POSIX_MEM_ALIGNMENT", 8},
                                    {"POSIX_MEM_NOT_ALIGNED", 1},
                                    {"POSIX_FILE_ALIGNMENT", block},
                                    {"POSIX_FILE_NOT_ALIGNED", 3},
                                    {"POSIX_STRIDE1_STRIDE", 100},
                                    {"POSIX_STRIDE1_COUNT", 1},
                                    {"POSIX_ACCESS1_ACCESS", 2001},
                                    {"POSIX_ACCESS1_COUNT", 3},
                                    {"POSIX_ACCESS2_ACCESS", 50},
                                    {"POSIX_ACCESS2_COUNT", 2}});
    CHECK(counts.at("POSIX_MAX_WRITE_TIME_SIZE") == 2001);
    CHECK(counts.at("POSIX_MAX_READ_TIME_SIZE") == 50);
    CHECK(counts.at("POSIX_F_MAX_READ_TIME") > 0);
    CHECK(counts.at("POSIX_F_READ_TIME") > counts.at("POSIX_F_MAX_READ_TIME"));
    CHECK(counts.at("POSIX_F_WRITE_TIME") > counts.at("POSIX_F_MAX_WRITE_TIME"));
    CHECK(counts.at("POSIX_F_META_TIME") > 0);
    check_in_order(counts, "POSIX_F_", life_of_a_file);
}

TEST_CASE_METHOD(Files, "one set holds every STDIO event", "[files]") {
    size_t items = 0;
    const Counts counts = count_all("stdio", [&] {
        FILE* stream = fopen((dir / "text").c_str(), "w+");
        fwrite(scratch(), 10, 10, stream);
        fprintf(stream, "%d", 12345);
        fflush(stream);
        fseek(stream, 20, SEEK_SET);
        items = fread(scratch(), 10, 3, stream);
        fclose(stream);
    });
    REQUIRE(items == 3);
    CHECK(untimed(counts) == Counts{{"STDIO_OPENS", 1},
                                    {"STDIO_WRITES", 2},
                                    {"STDIO_BYTES_WRITTEN", 105},
                                    {"STDIO_MAX_BYTE_WRITTEN", 104},
                                    {"STDIO_FLUSHES", 1},
                                    {"STDIO_SEEKS", 1},
                                    {"STDIO_READS", 1},
                                    {"STDIO_BYTES_READ", 30},
                                    {"STDIO_MAX_BYTE_READ", 49}});
    for (const char* time : {"STDIO_F_META_TIME", "STDIO_F_WRITE_TIME", "STDIO_F_READ_TIME"})
        CHECK(counts.at(time) > 0);
    check_in_order(counts, "STDIO_F_", {"OPEN_START", "OPEN_END", "WRITE_START", "WRITE_END", "CLOSE_END"});
}

TEST_CASE_METHOD(Files, "dups, renames and changes between descriptor and stream are counted", "[files]") {
    const auto handle_a_file = [&] {
        const Descriptor file(create("old"));
        FILE* stream = fdopen(dup(file), "w");
        fsync(fileno(stream));
        fclose(stream);
        rename((dir / "old").c_str(), (dir / "new").c_str());
    };
    const EventSet set({"POSIX_DUPS" + here + "old", "POSIX_FILENOS" + here + "old", "POSIX_OPENS" + here + "old",
                        "STDIO_FDOPENS" + here + "old", "POSIX_RENAME_SOURCES" + here + "old",
                        "POSIX_RENAME_TARGETS" + here + "new", "POSIX_RENAME_TARGETS" + here + "old"});
    CHECK(set.count(handle_a_file) == Values{1, 1, 3, 1, 1, 1, 0});
}

TEST_CASE_METHOD(Files, "a stream's bytes are exact while still buffered, and are no POSIX bytes", "[files]") {
    const EventSet set({"STDIO_BYTES_WRITTEN" + here + "*", "POSIX_BYTES_WRITTEN" + here + "*"});
    set.start();
    FILE* stream = fopen((dir / "log").c_str(), "w");
    fputs("seven b", stream);
    __putc_unlocked_body('!', stream);
    CHECK(set.read() == Values{8, 0});
    fclose(stream);
    CHECK(set.stop() == Values{8, 0});
}

TEST_CASE_METHOD(Files, "a glob chooses among files opened before and after the start", "[files]") {
    const Descriptor earlier(create("earlier.h5"));
    const EventSet set({"POSIX_BYTES_WRITTEN", "POSIX_BYTES_WRITTEN:path=*.h5", "POSIX_BYTES_WRITTEN:path(*.log)",
                        "POSIX_BYTES_WRITTEN:path=later.h?", "POSIX_BYTES_WRITTEN:path=" + dir / "earlier.h5",
                        "POSIX_BYTES_WRITTEN:path=*.nc"});
    put(earlier, 5000);
    set.start();
    put(earlier, 1);
    CHECK(set.read() == Values{1, 1, 0, 0, 1, 0});
    write_new("later.h5", 10);
    write_new("run.log", 100);
    write_new("later.h5.bak", 1000);
    CHECK(set.stop() == Values{1111, 11, 100, 10, 1, 0});
}

TEST_CASE_METHOD(Files, "percent escapes stand for the bytes that an event's name cannot hold", "[files]") {
    const EventSet set({"POSIX_BYTES_WRITTEN:path=a%3Ab%2cc%20d", "POSIX_BYTES_WRITTEN:path(caf%C3%A9)",
                        "POSIX_BYTES_WRITTEN:path=100%25"});
    CHECK(set.count([&] { write_new("a:b,c d", 1), write_new("caf\xc3\xa9", 2), write_new("100%", 3); }) ==
          Values{1, 2, 3});
}

TEST_CASE_METHOD(Files, "start and reset leave state events as they are", "[files]") {
    const EventSet set(
        {"POSIX_WRITES" + here + "*", "POSIX_MAX_BYTE_WRITTEN" + here + "*", "POSIX_ACCESS1_COUNT" + here + "*"});
    const Descriptor file(create("data"));
    CHECK(set.count([&] { put(file, 100), put(file, 100); }) == Values{2, 199, 2});
    set.start();
    CHECK(set.read() == Values{0, 199, 2});
    put(file, 100);
    set.reset();
    CHECK(set.read() == Values{0, 299, 3});
    put(file, 100);
    CHECK(set.stop() == Values{1, 399, 4});
}

TEST_CASE_METHOD(Files, "file events count their own thread, unless their scope is the process", "[files]") {
    const std::string all = here + "*:scope=process";
    const EventSet set(
        {"POSIX_BYTES_WRITTEN" + here + "*", "POSIX_BYTES_WRITTEN" + all, "POSIX_MAX_BYTE_WRITTEN" + all});
    const auto write_in_two_threads = [&] {
        write_new("own", 10);
        std::thread([&] { write_new("others", 500); }).join();
    };
    CHECK(set.count(write_in_two_threads) == Values{10, 510, 499});
}

TEST_CASE_METHOD(Files, "a new thread's state events hold nothing of a thread that has ended", "[files]") {
    initialise_papi();
    const auto highest_byte_in_new_thread = [&](const std::string& name, size_t size) {
        Values values;
        std::thread([&] {
            values = EventSet({"POSIX_MAX_BYTE_WRITTEN" + here + "*"}).count([&] { write_new(name, size); });
            PAPI_unregister_thread();
        }).join();
        return values;
    };
    CHECK(highest_byte_in_new_thread("large", 500) == Values{499});
    CHECK(highest_byte_in_new_thread("small", 10) == Values{9});
}

TEST_CASE_METHOD(Files, "a path limits appio's events and the further totals to the files that match", "[files]") {
    const auto concerns_files = [](const EventRow& row) {
        const auto starts_name = [&](const char* prefix) { return row.name.starts_with(prefix); };
        return !row.is_time() &&
               std::ranges::none_of(std::array{"SOCK_", "RECV_", "SEND_", "WAIT_", "IO_URING_"}, starts_name);
    };
    const auto use = [&](const std::string& name) {
        const Descriptor file(create(name));
        put(file, 100);
        put(file, 50);
        fsync(file);
        lseek(file, -40, SEEK_END);
        take(file, 30);
        take(file, 30); // is short
        take(file, 30); // meets the end
        munmap(mmap(nullptr, 64, PROT_READ, MAP_SHARED, file, 0), 64);
        put(Descriptor(open((dir / name).c_str(), O_RDONLY)), 5); // fails
        open((dir / ("absent-" + name)).c_str(), O_RDONLY);
        syscall(SYS_openat, AT_FDCWD, 1, O_RDONLY); // has no readable name
        struct stat status {};
        stat((dir / ("absent-" + name)).c_str(), &status);
        unlink((dir / ("absent-" + name)).c_str());
        FILE* stream = fopen((dir / name).c_str(), "r");
        CHECK(fread(scratch(), 1, 240, stream) == 150);
        CHECK(fread(scratch(), 1, 240, stream) == 0);
        fclose(stream);
    };
    const auto work = [&] {
        use("wanted.h5");
        use("other.log");
    };
    const Words events = names_of(event_rows({"appio", "totals"}), concerns_files);
    CHECK(without_zeros(count_each(events, work, "iogauge:::", here + "*.h5")) ==
          Counts{{"READ_BYTES", 30 + 10 + 150},
                 {"READ_CALLS", 5},
                 {"READ_SHORT", 2},
                 {"READ_EOF", 2},
                 {"READ_BLOCK_SIZE", (30 + 30 + 240) / 3},
                 {"WRITE_BYTES", 150},
                 {"WRITE_CALLS", 3},
                 {"WRITE_ERR", 1},
                 {"WRITE_BLOCK_SIZE", 75},
                 {"OPEN_CALLS", 4},
                 {"OPEN_ERR", 1},
                 {"CLOSE_CALLS", 3},
                 {"SEEK_CALLS", 1},
                 {"SEEK_ABS_STRIDE_SIZE", 40},
                 {"STAT_CALLS", 1},
                 {"STAT_ERR", 1},
                 {"SYNC_CALLS", 1},
                 {"UNLINK_CALLS", 1},
                 {"UNLINK_ERR", 1},
                 {"META_CALLS", 10},
                 {"MAPPED_BYTES", 64}});

    const Values times = EventSet({"READ_NSEC" + here + "*.h5", "READ_NSEC" + here + "*", "READ_NSEC"}).count(work);
    CHECK(times[0] > 0);
    CHECK(times[0] < times[1]);
    CHECK(times[1] <= times[2]);
}

TEST_CASE_METHOD(Files, "the fields that Darshan lacks are events too", "[files]") {
    const Counts counts = count_all("field", [&] {
        const Descriptor file(create("direct"));
        CHECK(pwrite(file, scratch(), 8, 0) == 8);
        CHECK(pwrite(file, scratch() + 1, 8, 100) == 8);
        CHECK(pread(file, scratch(), 8, 0) == 8);
        munmap(mmap(nullptr, 64, PROT_READ, MAP_SHARED, file, 0), 64);
        FILE* stream = fopen((dir / "stream").c_str(), "w");
        fwrite(scratch(), 1, 20, stream);
        fwrite(scratch(), 1, 30, stream);
        fclose(stream);
    });
    Counts untimed_counts = without_zeros(counts);
    CHECK(untimed_counts.erase("POSIX_WRITE_NSEC") == 1);
    CHECK(untimed_counts == Counts{{"POSIX_OPENS_BY_NAME", 1},
                                   {"POSIX_BYTES_MAPPED", 64},
                                   {"POSIX_SKIPPING_WRITES", 1},
                                   {"POSIX_SWITCHES_TO_READ", 1},
                                   {"POSIX_MEM_NOT_ALIGNED_WRITES", 1},
                                   {"POSIX_FILE_NOT_ALIGNED_WRITES", 1},
                                   {"STDIO_OPENS_BY_NAME", 1},
                                   {"STDIO_KERNEL_WRITES", 1},
                                   {"STDIO_KERNEL_BYTES_WRITTEN", 50}});
}

} // namespace iogauge::test
