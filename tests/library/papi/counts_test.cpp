// The values of appio's events and of the totals. Each test names all that is not 0.
#include "library/papi/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

extern "C" ssize_t __read_chk(int fd, void* buffer, size_t size, size_t room);

namespace iogauge::test {
namespace {

Counts untimed(const Words& tables, const Work& work, const std::string& prefix = "iogauge:::") {
    const Words events = names_of(event_rows(tables), [](const EventRow& row) { return !row.is_time(); });
    return without_zeros(count_each(events, work, prefix));
}

// Runs the rest of the test under each prefix.
struct Appio {
    std::string prefix = GENERATE("iogauge:::", "appio:::");
    TempDir dir;

    [[nodiscard]] Counts counted(const Work& work) const {
        UNSCOPED_INFO(prefix);
        return untimed({"appio"}, work, prefix);
    }
    [[nodiscard]] std::string file_of(size_t size) const {
        write_file(dir / "file", std::string(size, 'x'));
        return dir / "file";
    }
};

void never_wait(int fd) {
    fcntl(fd, F_SETFL, O_NONBLOCK);
}

// The events in `expected` take at least `least` and no longer than all of the work; other times are 0.
void check_times(const std::string& prefix, const Words& expected, std::chrono::microseconds least, const Work& work) {
    const Words tables = prefix == "appio:::" ? Words{"appio"} : Words{"appio", "totals"};
    std::chrono::duration<double, std::micro> elapsed{};
    const auto timed_work = [&] {
        const auto start = std::chrono::steady_clock::now();
        work();
        elapsed = std::chrono::steady_clock::now() - start;
    };
    const Counts times = count_each(names_of(event_rows(tables), &EventRow::is_time), timed_work, prefix);
    for (const auto& time : times) {
        CAPTURE(prefix, time.first, expected);
        const double microseconds = time.second / (time.first.ends_with("NSEC") ? 1000.0 : 1.0);
        if (std::count(expected.begin(), expected.end(), time.first) == 0) {
            CHECK(microseconds == 0);
        } else {
            CHECK(microseconds > 0.9 * least.count());
            CHECK(microseconds < 1.1 * elapsed.count());
        }
    }
}

} // namespace

TEST_CASE_METHOD(Appio, "the last piece of a file is a short read, and the next is its end", "[counts]") {
    const Descriptor file(open(file_of(10'000).c_str(), O_RDONLY));
    CHECK(
        counted([&] {
            while (take(file, 4096) > 0) {
            }
        }) ==
        Counts{
            {"READ_BYTES", 10'000}, {"READ_CALLS", 4}, {"READ_SHORT", 1}, {"READ_EOF", 1}, {"READ_BLOCK_SIZE", 4096}});
    CHECK(counted([&] { take(file, 0); }) == Counts{{"READ_CALLS", 1}, {"READ_EOF", 1}});
}

TEST_CASE_METHOD(Appio, "a mean is the sum divided by the calls that added to it", "[counts]") {
    const Descriptor zero(open("/dev/zero", O_RDWR));
    const auto sizes_1_to_99 = [&] {
        for (int size = 1; size <= 99; ++size) {
            take(zero, size);
            put(zero, size);
            lseek(zero, size % 2 == 0 ? size : -size, SEEK_CUR);
            take(-1, 5000);
            put(-1, 5000);
        }
    };
    CHECK(counted(sizes_1_to_99) == Counts{{"READ_BYTES", 4950},
                                           {"READ_CALLS", 198},
                                           {"READ_ERR", 99},
                                           {"READ_BLOCK_SIZE", 50},
                                           {"WRITE_BYTES", 4950},
                                           {"WRITE_CALLS", 198},
                                           {"WRITE_ERR", 99},
                                           {"WRITE_BLOCK_SIZE", 50},
                                           {"SEEK_CALLS", 99},
                                           {"SEEK_ABS_STRIDE_SIZE", 50}});
}

TEST_CASE_METHOD(Appio, "positioned, vectored, 64-bit and fortified forms count as the plain ones", "[counts]") {
    const Descriptor file(open(file_of(100).c_str(), O_RDWR));
    const iovec halves[] = {{scratch(), 4}, {scratch(), 6}};
    const auto each_form = [&] {
        const long moved = pread(file, scratch(), 10, 0) + pread64(file, scratch(), 10, 0) + readv(file, halves, 2) +
                           __read_chk(file, scratch(), 10, 10) + pwrite(file, scratch(), 10, 0) +
                           pwrite64(file, scratch(), 10, 0) + writev(file, halves, 2);
        lseek(file, moved, SEEK_SET);
        lseek64(file, -30, SEEK_END);
        lseek(-1, 20, SEEK_SET);
    };
    CHECK(counted(each_form) == Counts{{"READ_BYTES", 40},
                                       {"READ_CALLS", 4},
                                       {"READ_BLOCK_SIZE", 10},
                                       {"WRITE_BYTES", 30},
                                       {"WRITE_CALLS", 3},
                                       {"WRITE_BLOCK_SIZE", 10},
                                       {"SEEK_CALLS", 3},
                                       {"SEEK_ABS_STRIDE_SIZE", (70 + 30 + 20) / 3}});
}

TEST_CASE_METHOD(Appio, "open descriptors are a level that never falls below 0", "[counts]") {
    const std::string path = file_of(0);
    const int opened_before = open(path.c_str(), O_RDONLY);
    std::vector<int> fds;
    const auto four_opens_and_a_close = [&] {
        close(opened_before);
        fds = {open(path.c_str(), O_RDONLY), open64(path.c_str(), O_RDONLY), openat(AT_FDCWD, path.c_str(), O_RDONLY)};
        close(creat(path.c_str(), 0600));
        close(open((dir / "missing").c_str(), O_RDONLY));
    };
    CHECK(counted(four_opens_and_a_close) == Counts{{"OPEN_CALLS", 5}, {"OPEN_ERR", 1}, {"OPEN_FDS", 3}});
    CHECK(counted([&] { std::for_each(fds.begin(), fds.end(), close); }).empty());
}

TEST_CASE_METHOD(Appio, "a descriptor beyond select's range counts as any other", "[counts]") {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 4096);
    setrlimit(RLIMIT_NOFILE, &limit);
    const Descriptor high(fcntl(Descriptor(open("/dev/zero", O_RDONLY)), F_DUPFD, FD_SETSIZE + 500));
    CHECK(counted([&] { take(high, 8), take(high + 1, 8), take(INT_MAX, 8); }) ==
          Counts{{"READ_BYTES", 8}, {"READ_CALLS", 3}, {"READ_ERR", 2}, {"READ_BLOCK_SIZE", 8}});
}

TEST_CASE_METHOD(Appio, "a stream's bytes count once, at the program's call", "[counts]") {
    const auto write_then_read = [&] {
        FILE* stream = fopen((dir / "stream").c_str(), "w+");
        fwrite(scratch(), 1000, 10, stream);
        fseek(stream, 400, SEEK_SET);
        while (fread(scratch(), 100, 40, stream) > 0) {
        }
        fclose(stream);
    };
    CHECK(counted(write_then_read) == Counts{{"OPEN_CALLS", 1},
                                             {"WRITE_BYTES", 10'000},
                                             {"WRITE_CALLS", 1},
                                             {"WRITE_BLOCK_SIZE", 10'000},
                                             {"SEEK_CALLS", 1},
                                             {"SEEK_ABS_STRIDE_SIZE", 400},
                                             {"READ_BYTES", 9600},
                                             {"READ_CALLS", 4},
                                             {"READ_SHORT", 1},
                                             {"READ_EOF", 1},
                                             {"READ_BLOCK_SIZE", 4000}});
}

TEST_CASE_METHOD(Appio, "a stream used against its mode gives errors", "[counts]") {
    FILE* in = fopen("/dev/zero", "r");
    FILE* out = fopen("/dev/null", "w");
    size_t moved = 1;
    CHECK(counted([&] { moved = fwrite(scratch(), 1, 9, in) + fread(scratch(), 1, 9, out); }) ==
          Counts{{"READ_CALLS", 1}, {"READ_ERR", 1}, {"WRITE_CALLS", 1}, {"WRITE_ERR", 1}});
    CHECK(moved == 0);
    fclose(in);
    fclose(out);
}

TEST_CASE_METHOD(Appio, "inline stream code adds bytes but no calls, exactly at each reading", "[counts]") {
    FILE* in = fopen(file_of(20'000).c_str(), "r");
    FILE* out = fopen((dir / "copy").c_str(), "w");
    // What getc_unlocked and putc_unlocked become in an optimised program.
    const auto copy = [&](int bytes) {
        while (bytes-- > 0) {
            const int byte = __getc_unlocked_body(in);
            __putc_unlocked_body(byte, out);
        }
    };
    const EventSet set({"READ_BYTES", "WRITE_BYTES", "READ_CALLS", "WRITE_CALLS"}, prefix);
    copy(5);
    set.start();
    copy(3);
    CHECK(set.read() == Values{3, 3, 0, 0});
    copy(10'000);
    CHECK(set.read() == Values{10'003, 10'003, 0, 0});
    fclose(in);
    fclose(out);
    CHECK(set.stop() == Values{10'003, 10'003, 0, 0});
}

TEST_CASE_METHOD(Appio, "reads on a socket count twice over, and receives apart", "[counts]") {
    const Channel channel = sockets();
    never_wait(channel.near);
    put(channel.far, 25);
    CHECK(counted([&] { take(channel.near, 10), take(channel.near, 30), take(channel.near, 10); }) ==
          Counts{{"READ_BYTES", 25},
                 {"READ_CALLS", 3},
                 {"READ_ERR", 1},
                 {"READ_SHORT", 1},
                 {"READ_WOULD_BLOCK", 1},
                 {"READ_BLOCK_SIZE", 20},
                 {"SOCK_READ_BYTES", 25},
                 {"SOCK_READ_CALLS", 3},
                 {"SOCK_READ_ERR", 1},
                 {"SOCK_READ_SHORT", 1},
                 {"SOCK_READ_WOULD_BLOCK", 1}});

    put(channel.far, 25);
    const auto receive_each_way = [&] {
        iovec room{scratch(), 40};
        msghdr message{};
        message.msg_iov = &room;
        message.msg_iovlen = 1;
        recv(channel.near, scratch(), 10, MSG_PEEK);
        recvfrom(channel.near, scratch(), 10, 0, nullptr, nullptr);
        CHECK(recvmsg(channel.near, &message, 0) == 15);
        recv(channel.near, scratch(), 10, 0);
        shutdown(channel.far, SHUT_WR);
        recv(channel.near, scratch(), 10, 0);
    };
    CHECK(counted(receive_each_way) == Counts{{"RECV_BYTES", 35},
                                              {"RECV_CALLS", 5},
                                              {"RECV_ERR", 1},
                                              {"RECV_WOULD_BLOCK", 1},
                                              {"RECV_SHORT", 1},
                                              {"RECV_EOF", 1},
                                              {"RECV_BLOCK_SIZE", 20}});
}

TEST_CASE_METHOD(Appio, "a write that fills a socket is short, and the next would block", "[counts]") {
    const Channel channel = sockets();
    never_wait(channel.near);
    const int room = 8192;
    REQUIRE(setsockopt(channel.near, SOL_SOCKET, SO_SNDBUF, &room, sizeof room) == 0);
    long taken = 0;
    const Counts counts = counted([&] { taken = put(channel.near, 1 << 20), put(channel.near, 1); });
    CHECK(counts == Counts{{"WRITE_BYTES", taken},
                           {"WRITE_CALLS", 2},
                           {"WRITE_ERR", 1},
                           {"WRITE_SHORT", 1},
                           {"WRITE_WOULD_BLOCK", 1},
                           {"WRITE_BLOCK_SIZE", 1 << 20},
                           {"SOCK_WRITE_BYTES", taken},
                           {"SOCK_WRITE_CALLS", 2},
                           {"SOCK_WRITE_ERR", 1},
                           {"SOCK_WRITE_SHORT", 1},
                           {"SOCK_WRITE_WOULD_BLOCK", 1}});
}

TEST_CASE_METHOD(Appio, "a descriptor is a socket or a file by what it is now", "[counts]") {
    const Channel channel = sockets();
    const Descriptor fd(open("/dev/null", O_WRONLY));
    const auto change_it_twice = [&] {
        put(fd, 1);
        dup2(channel.near, fd);
        put(fd, 10);
        close(fd);
        put(open("/dev/null", O_WRONLY), 100);
    };
    CHECK(EventSet({"WRITE_BYTES", "SOCK_WRITE_BYTES"}, prefix).count(change_it_twice) == Values{111, 10});
}

TEST_CASE_METHOD(Appio, "a call that waits would block, whether it then succeeds or is interrupted", "[counts]") {
    const Channel channel = sockets();
    CHECK(counted([&] { blocking([&] { take(channel.near, 6); }, [&] { put(channel.far, 6); }); }) ==
          Counts{{"READ_BYTES", 6},
                 {"READ_CALLS", 1},
                 {"READ_WOULD_BLOCK", 1},
                 {"READ_BLOCK_SIZE", 6},
                 {"SOCK_READ_BYTES", 6},
                 {"SOCK_READ_CALLS", 1},
                 {"SOCK_READ_WOULD_BLOCK", 1}});
    CHECK(counted([&] { interrupted([&] { recv(channel.near, scratch(), 6, 0); }); }) ==
          Counts{{"RECV_CALLS", 1}, {"RECV_ERR", 1}, {"RECV_INTERRUPTED", 1}, {"RECV_WOULD_BLOCK", 1}});

    int ends[2] = {};
    REQUIRE(pipe(ends) == 0);
    const Descriptor reader(ends[0]);
    const Descriptor writer(ends[1]);
    CHECK(counted([&] { interrupted([&] { take(reader, 6); }); }) ==
          Counts{{"READ_CALLS", 1}, {"READ_ERR", 1}, {"READ_INTERRUPTED", 1}, {"READ_WOULD_BLOCK", 1}});
    put(writer, fcntl(writer, F_SETPIPE_SZ, 4096));
    CHECK(counted([&] { interrupted([&] { put(writer, 6); }); }) ==
          Counts{{"WRITE_CALLS", 1}, {"WRITE_ERR", 1}, {"WRITE_INTERRUPTED", 1}, {"WRITE_WOULD_BLOCK", 1}});
}

TEST_CASE_METHOD(Appio, "the time of a transfer goes to its own events", "[counts]") {
    const Channel channel = sockets();
    const auto check_blocked = [&](const Words& expected, const Work& call, const Work& release) {
        check_times(prefix, expected, delay, [&] { blocking(call, release); });
    };
    const Work feed = [&] { put(channel.far, 1); };
    check_blocked(
        {"READ_USEC", "SOCK_READ_USEC", "READ_NSEC"}, [&] { take(channel.near, 1); }, feed);
    check_blocked(
        {"RECV_USEC"}, [&] { recv(channel.near, scratch(), 1, 0); }, feed);
    check_times(prefix, {"READ_NSEC"}, delay, [&] { interrupted([&] { take(channel.near, 1); }); });

    FILE* stream = fdopen(dup(channel.near), "r");
    check_blocked(
        {"READ_USEC", "READ_NSEC"}, [&] { fgetc(stream); }, feed);
    fclose(stream);

    const Work make_room = [&] { drain(channel.far); };
    fill(channel.near);
    check_blocked(
        {"WRITE_USEC", "SOCK_WRITE_USEC", "WRITE_NSEC"}, [&] { put(channel.near, 1); }, make_room);
    fill(channel.near);
    check_blocked(
        {"SEND_NSEC"}, [&] { send(channel.near, scratch(), 1, 0); }, make_room);
}

TEST_CASE_METHOD(Appio, "waits, seeks and syncs have their own times", "[counts]") {
    const Descriptor epoll(epoll_create1(0));
    const Descriptor file(open(file_of(1).c_str(), O_RDWR));
    check_times(prefix, {"SELECT_USEC", "WAIT_NSEC"}, 3 * delay, [&] {
        timeval timeout{0, delay.count()};
        epoll_event event{};
        select(0, nullptr, nullptr, nullptr, &timeout);
        poll(nullptr, 0, delay.count() / 1000);
        epoll_wait(epoll, &event, 1, delay.count() / 1000);
    });
    check_times(prefix, {"SEEK_USEC", "SEEK_NSEC", "META_NSEC"}, std::chrono::microseconds(10), [&] {
        for (int seek = 0; seek < 10'000; ++seek)
            lseek(file, 0, SEEK_SET);
    });
    check_times(prefix, {"SYNC_NSEC"}, {}, [&] { fsync(file); });
}

TEST_CASE("the totals count sends, syncs, waits, mappings and metadata", "[counts]") {
    const TempDir dir;
    const Channel channel = sockets();
    const auto send_each_way = [&] {
        iovec data{scratch(), 100};
        msghdr message{};
        message.msg_iov = &data;
        message.msg_iovlen = 1;
        send(channel.near, scratch(), 1, 0);
        sendto(channel.near, scratch(), 10, 0, nullptr, 0);
        sendmsg(channel.near, &message, 0);
        send(-1, scratch(), 1000, 0);
    };
    CHECK(untimed({"appio", "totals"}, send_each_way) ==
          Counts{{"SEND_BYTES", 111}, {"SEND_CALLS", 4}, {"SEND_ERR", 1}});

    const std::string path = dir / "file";
    write_file(path, "content");
    const auto handle_a_file = [&] {
        const int fd = open(path.c_str(), O_RDWR);
        struct stat status {};
        fstat(fd, &status);
        stat(path.c_str(), &status);
        lstat((dir / "missing").c_str(), &status);
        lseek(fd, 0, SEEK_END);
        fsync(fd);
        fdatasync(fd);
        poll(nullptr, 0, 0);
        close(fd);
        close(fd);
        unlink(path.c_str());
    };
    const Descriptor mapped(open(path.c_str(), O_RDONLY));
    CHECK(untimed({"totals"}, handle_a_file) == Counts{{"STAT_CALLS", 3},
                                                       {"SYNC_CALLS", 2},
                                                       {"WAIT_CALLS", 1},
                                                       {"CLOSE_CALLS", 2},
                                                       {"CLOSE_ERR", 1},
                                                       {"STAT_ERR", 1},
                                                       {"UNLINK_CALLS", 1},
                                                       {"META_CALLS", 1 + 3 + 1 + 2 + 1}});

    const auto map_twice = [&] {
        munmap(mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE, mapped, 0), 8192);
        munmap(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    };
    CHECK(EventSet({"MAPPED_BYTES"}).count(map_twice) == Values{8192});
}

} // namespace iogauge::test
