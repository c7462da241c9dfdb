// What each of PAPI's calls does to a set that counts its own process.
#include "library/papi/event_set.hpp"

#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <latch>
#include <thread>
#include <unistd.h>

namespace iogauge::test {
namespace {

struct Zero {
    Descriptor zero{open("/dev/zero", O_RDWR)};

    void write_times(int calls, size_t size) const {
        while (calls-- > 0)
            put(zero, size);
    }
    // READ_BYTES 30, READ_CALLS 1, WRITE_BYTES 14, WRITE_CALLS 2, SEEK_CALLS 3.
    std::function<void()> mixed_work = [this] {
        take(zero, 30);
        write_times(2, 7);
        for (int seek = 0; seek < 3; ++seek)
            lseek(zero, 0, SEEK_SET);
    };
};

std::thread papi_thread(const std::function<void()>& work) {
    return std::thread([work] {
        check(PAPI_register_thread());
        work();
        check(PAPI_unregister_thread());
    });
}

std::atomic<int> overflows;
std::atomic<long long> overflow_vector;

void note_overflow(int, void*, long long vector, void*) {
    ++overflows;
    overflow_vector = vector;
}

int arm(const EventSet& set, const std::string& event, int threshold, int flags = 0) {
    overflows = 0;
    return PAPI_overflow(set.id(), set.code(event), threshold, flags, note_overflow);
}

int index_that_overflowed(const EventSet& set) {
    int index = -1;
    int count = 1;
    check(PAPI_get_overflow_event_index(set.id(), overflow_vector, &index, &count));
    return index;
}

} // namespace

TEST_CASE_METHOD(Zero, "a set counts from start to stop, and from 0 when it starts again", "[verbs]") {
    const EventSet set({"WRITE_BYTES", "WRITE_BLOCK_SIZE"}, GENERATE("iogauge:::", "appio:::"));
    put(zero, 1000);
    set.start();
    CHECK(set.read() == Values{0, 0});
    put(zero, 10);
    CHECK(set.read() == Values{10, 10});
    put(zero, 30);
    CHECK(set.stop() == Values{40, 20});
    put(zero, 1000);
    CHECK(set.read() == Values{40, 20});
    CHECK(set.count([&] { put(zero, 5); }) == Values{5, 5});
}

TEST_CASE_METHOD(Zero, "reset and accum begin sums, means and levels again", "[verbs]") {
    const EventSet set({"WRITE_BYTES", "WRITE_BLOCK_SIZE", "OPEN_FDS"}, GENERATE("iogauge:::", "appio:::"));
    set.start();
    put(zero, 1000);
    const Descriptor another(open("/dev/null", O_RDONLY));
    CHECK(set.read() == Values{1000, 1000, 1});
    set.reset();
    CHECK(set.read() == Values{0, 0, 0});

    Values sums(3);
    for (int round = 0; round < 3; ++round) {
        put(zero, 10);
        check(PAPI_accum(set.id(), sums.data()));
    }
    CHECK(sums[0] == 30);
    put(zero, 4);
    CHECK(set.stop() == Values{4, 4, 0});
}

TEST_CASE_METHOD(Zero, "events keep their values when others are removed and added", "[verbs]") {
    const EventSet set({"READ_BYTES", "READ_CALLS", "WRITE_BYTES", "WRITE_CALLS"}, GENERATE("iogauge:::", "appio:::"));
    CHECK(set.count(mixed_work) == Values{30, 1, 14, 2});
    set.remove("READ_BYTES");
    CHECK(set.count(mixed_work) == Values{1, 14, 2});
    set.add("SEEK_CALLS");
    CHECK(set.count(mixed_work) == Values{1, 14, 2, 3});
    set.remove("WRITE_CALLS");
    set.remove("READ_CALLS");
    set.add("READ_BYTES");
    CHECK(set.count(mixed_work) == Values{14, 3, 30});

    check(PAPI_cleanup_eventset(set.id()));
    set.add("WRITE_CALLS");
    CHECK(set.count(mixed_work) == Values{2});
}

TEST_CASE_METHOD(Zero, "sets take turns within a component, and run together across the two", "[verbs]") {
    const EventSet reads({"READ_BYTES"});
    const EventSet writes({"WRITE_CALLS", "WRITE_BYTES"});
    const EventSet appio({"WRITE_BYTES"}, "appio:::");
    appio.start();
    for (int round = 0; round < 2; ++round) {
        CHECK(reads.count(mixed_work) == Values{30});
        CHECK(writes.count(mixed_work) == Values{2, 14});
    }
    CHECK(appio.stop() == Values{4 * 14});
}

TEST_CASE_METHOD(Zero, "PAPI can be shut down with a set running, and initialised again", "[verbs]") {
    for (int round = 0; round < 3; ++round) {
        const EventSet set({"WRITE_BYTES", "WRITE_CALLS:scope=process", "OPEN_FDS"});
        set.start();
        mixed_work();
        CHECK(set.read() == Values{14, 2, 0});
        PAPI_shutdown();
        mixed_work();
    }
}

TEST_CASE_METHOD(Zero, "each thread's set counts that thread, unless its scope is the process", "[verbs]") {
    const EventSet set({"WRITE_BYTES", "WRITE_BYTES:scope=process", "WRITE_BYTES:scope=thread", "WRITE_BYTES:pid=0"});
    set.start();
    put(zero, 1);
    // The second round's threads take over the first's counters.
    for (int round = 0; round < 2; ++round) {
        std::vector<Values> counts(4);
        std::latch all_started(4);
        std::vector<std::thread> threads(4);
        for (int index = 0; index < 4; ++index)
            threads[index] = papi_thread([&, index] {
                counts[index] = EventSet({"WRITE_BYTES"}).count([&] {
                    all_started.arrive_and_wait();
                    write_times(1000, index + 1);
                });
            });
        for (std::thread& thread : threads)
            thread.join();
        CHECK(counts == std::vector<Values>{{1000}, {2000}, {3000}, {4000}});
    }
    CHECK(set.stop() == Values{1, 20'001, 1, 20'001});
}

TEST_CASE_METHOD(Zero, "a set that its ended thread left running does not disturb the next thread", "[verbs]") {
    initialise_papi();
    const auto abandon_a_set = [&] {
        std::thread([] {
            const auto* abandoned = new EventSet({"WRITE_CALLS"});
            check(arm(*abandoned, "WRITE_CALLS", 1));
            abandoned->start();
        }).join();
        std::thread([&] { write_times(5, 1); }).join();
        return Values{overflows};
    };
    CHECK(in_child(abandon_a_set) == Values{0});
}

TEST_CASE_METHOD(Zero, "a forked child goes on from its parent's values, and never adds to them", "[verbs]") {
    const EventSet set(
        {"WRITE_BYTES", "WRITE_BLOCK_SIZE", "WRITE_BYTES:scope=process", "POSIX_BYTES_WRITTEN:path=/dev/zero"});
    set.start();
    put(zero, 10);
    CHECK(in_child([&] { return put(zero, 30), set.stop(); }) == Values{40, 20, 40, 40});
    put(zero, 2);
    CHECK(set.stop() == Values{12, 6, 12, 12});
}

TEST_CASE_METHOD(Zero, "a grandchild goes on from values that the child never read", "[verbs]") {
    const EventSet set({"READ_CALLS", "SEEK_CALLS"});
    const auto work_and_stop = [&] { return mixed_work(), set.stop(); };
    set.start();
    mixed_work();
    CHECK(in_child([&] { return mixed_work(), in_child(work_and_stop); }) == Values{3, 9});
}

TEST_CASE_METHOD(Zero, "a forked child can initialise PAPI again", "[verbs]") {
    const EventSet parents({"WRITE_BYTES"});
    parents.start();
    put(zero, 1000);
    const auto count_afresh = [&] {
        check(PAPI_library_init(PAPI_VER_CURRENT));
        return EventSet({"WRITE_BYTES", "READ_BYTES:scope=process"}).count(mixed_work);
    };
    CHECK(in_child(count_afresh) == Values{14, 30});
    CHECK(parents.stop() == Values{1000});
}

TEST_CASE_METHOD(Zero, "a multiplexed set is exact", "[verbs]") {
    const EventSet set({}, GENERATE("iogauge:::", "appio:::"));
    check(PAPI_multiplex_init());
    if (GENERATE(false, true))
        set.add("SEEK_CALLS");
    else
        set.assign_component();
    check(PAPI_set_multiplex(set.id()));
    if (PAPI_num_events(set.id()) == 0)
        set.add("SEEK_CALLS");
    for (const char* event : {"READ_BYTES", "READ_CALLS", "WRITE_BYTES", "WRITE_CALLS"})
        set.add(event);
    CHECK(PAPI_get_multiplex(set.id()) == 1);
    CHECK(set.count(mixed_work) == Values{3, 30, 1, 14, 2});
}

TEST_CASE_METHOD(Zero, "the overflow handler runs once for each multiple of the threshold", "[verbs]") {
    const EventSet set({"WRITE_CALLS", "WRITE_BYTES"}, GENERATE("iogauge:::", "appio:::"));
    check(arm(set, "WRITE_BYTES", 100));
    set.start();
    put(zero, 99);
    CHECK(overflows == 0);
    put(zero, 1);
    CHECK(overflows == 1);
    CHECK(index_that_overflowed(set) == 1);
    put(zero, 350);
    CHECK(overflows == 4);
    CHECK(set.stop() == Values{3, 450});

    put(zero, 1000);
    CHECK(set.count([&] { write_times(10'000, 10); }) == Values{10'000, 100'000});
    CHECK(overflows == 4 + 1000);

    check(arm(set, "WRITE_BYTES", 0));
    CHECK(set.count([&] { put(zero, 1000); }) == Values{1, 1000});
    CHECK(overflows == 0);
}

TEST_CASE_METHOD(Zero, "overflow follows its event when another is removed", "[verbs]") {
    const EventSet set({"READ_BYTES", "WRITE_BYTES", "WRITE_CALLS"});
    const bool armed_first = GENERATE(false, true);
    CAPTURE(armed_first);
    if (armed_first)
        check(arm(set, "WRITE_CALLS", 10));
    set.remove("READ_BYTES");
    if (!armed_first)
        check(arm(set, "WRITE_CALLS", 10));
    CHECK(set.count([&] { write_times(55, 3); }) == Values{165, 55});
    CHECK(overflows == 5);
}

TEST_CASE_METHOD(Zero, "two events of a set overflow at their own thresholds, a stream's bytes included", "[verbs]") {
    const EventSet set({"READ_CALLS", "WRITE_BYTES"});
    check(arm(set, "READ_CALLS", 2));
    check(arm(set, "WRITE_BYTES", 100));
    FILE* stream = fopen("/dev/null", "w");
    set.start();
    fwrite(scratch(), 1, 250, stream);
    CHECK(overflows == 2);
    mixed_work();
    mixed_work();
    CHECK(overflows == 3);
    CHECK(index_that_overflowed(set) == 0);
    fclose(stream);
    CHECK(set.stop() == Values{2, 278});
}

TEST_CASE_METHOD(Zero, "an overflow handler can read its set, write, and stop it", "[verbs]") {
    static Values seen;
    static int log = 0;
    seen.clear();
    log = zero;
    const auto handler = [](int set, void*, long long, void*) {
        PAPI_read(set, &seen.emplace_back());
        put(log, 1);
        if (seen.size() == 3)
            PAPI_stop(set, nullptr);
    };
    const EventSet set({"WRITE_BYTES"});
    check(PAPI_overflow(set.id(), set.code("WRITE_BYTES"), 100, 0, handler));
    set.start();
    write_times(10, 50);
    CHECK(seen == Values{100, 201, 302});
    CHECK(set.read() == Values{303});
}

TEST_CASE_METHOD(Zero, "overflow goes on in a forked child", "[verbs]") {
    const EventSet set({"WRITE_CALLS"});
    check(arm(set, "WRITE_CALLS", 10));
    set.start();
    write_times(15, 1);
    CHECK(in_child([&] { return write_times(15, 1), Values{overflows}; }) == Values{3});
}

TEST_CASE_METHOD(Zero, "overflow can be driven by PAPI's timer", "[verbs]") {
    const EventSet set({"WRITE_CALLS"}, GENERATE("iogauge:::", "appio:::"));
    // PAPI_multiplex_init, in another test, leaves the timer's signal blocked.
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    check(arm(set, "WRITE_CALLS", 10, PAPI_OVERFLOW_FORCE_SW));
    long long calls = 0;
    const Values values = set.count([&] {
        // The timer runs on processor time.
        for (; overflows < 2 && calls < 50'000'000; ++calls)
            put(zero, 1);
    });
    CHECK(overflows >= 2);
    CHECK(values == Values{calls});
    check(arm(set, "WRITE_CALLS", 0, PAPI_OVERFLOW_FORCE_SW));
}

TEST_CASE_METHOD(Zero, "overflow is refused for what is not a sum, and the set goes on working", "[verbs]") {
    const std::string event = GENERATE("WRITE_BLOCK_SIZE", "OPEN_FDS", "POSIX_MAX_BYTE_WRITTEN");
    CAPTURE(event);
    const EventSet set({event, "WRITE_CALLS"});
    CHECK_THAT(PAPI_strerror(arm(set, event, 1)), Catch::Contains("only an event that is a sum"));
    CHECK(set.count(mixed_work)[1] == 2);
    CHECK(overflows == 0);
    check(arm(set, "WRITE_CALLS", 2));
    CHECK(set.count(mixed_work)[1] == 2);
    CHECK(overflows == 1);
}

TEST_CASE_METHOD(Zero, "PAPI's own reads of a perf_event set are not counted", "[perf_event]") {
    initialise_papi();
    if (const auto* perf = PAPI_get_component_info(PAPI_get_component_index("perf_event")); perf->disabled)
        skip(std::string("perf_event is unavailable here: ") + perf->disabled_reason);
    const EventSet processor({"perf::TASK-CLOCK"}, "");
    const EventSet io({"READ_BYTES", "READ_CALLS"});
    io.start();
    processor.start();
    Values task_clock;
    for (int round = 0; round < 10; ++round) {
        take(zero, 3);
        task_clock.push_back(processor.read()[0]);
    }
    processor.stop();
    CHECK(io.stop() == Values{30, 10});
    CHECK(task_clock.back() > task_clock.front());
}

TEST_CASE_METHOD(Zero, "bad names and qualifiers are refused, and leave the set as it was", "[verbs]") {
    const EventSet set({"iogauge:::WRITE_BYTES"}, "");
    for (const char* name : {"iogauge:::", "iogauge:::NO_SUCH_EVENT", "iogauge:::READ_BYTE", "iogauge:::READ_BYTESS",
                             "appio:::POSIX_READS", "appio:::SEND_BYTES"}) {
        CAPTURE(name);
        CHECK(set.try_add(name) == PAPI_ENOEVNT);
    }
    const std::map<std::string, Words> names_by_reason = {
        {"unknown qualifier", {"READ_BYTES:", "READ_BYTES:colour=red", "READ_BYTES:scope", "POSIX_READS:path(a"}},
        {"thread, process or job", {"READ_BYTES:scope=node"}},
        {"a process id", {"READ_BYTES:pid=", "READ_BYTES:pid=-1", "READ_BYTES:pid=1x", "READ_BYTES:pid=4294967297"}},
        {"milliseconds", {"READ_BYTES:window=0.5"}},
        {"concern no file", {"RECV_BYTES:path=*", "SOCK_READ_BYTES:path=*", "SELECT_USEC:path=*"}},
        {"the MPIIO_ events", {"MPI_SEND_CALLS:path=*"}},
        {"needs a glob", {"POSIX_READS:path="}},
        {"takes one :path", {"POSIX_READS:path=a:path=b"}},
        {"hexadecimal", {"POSIX_READS:path=%4", "POSIX_READS:path=%zz", "POSIX_READS:path=%00"}},
        {"not printable ASCII", {"POSIX_READS:path=caf\xc3\xa9"}},
        {":path(GLOB)=instant", {"POSIX_READS:path=a=instant"}}};
    for (const auto& [reason, names] : names_by_reason) {
        for (const std::string& name : names) {
            CAPTURE(name);
            CHECK_THAT(PAPI_strerror(set.try_add("iogauge:::" + name)), Catch::Contains(reason));
        }
    }
    CHECK(set.try_add("iogauge:::POSIX_READS:path=" + std::string(5000, 'a')) < PAPI_OK);
    CHECK(set.try_add("appio:::READ_BYTES") == PAPI_EINVAL);
    CHECK(set.count(mixed_work) == Values{14});
}

TEST_CASE("a name with qualifiers has one code, which gives the name back", "[verbs]") {
    const EventSet set;
    const std::string event = "POSIX_READS:path=*.h5:scope=process";
    char name[PAPI_MAX_STR_LEN] = {};
    check(PAPI_event_code_to_name(set.code(event), name));
    CHECK(name == "iogauge:::" + event);
    CHECK(EventSet({}, "").code(name) == set.code(event));
    CHECK(set.code("POSIX_READS:path=*.nc:scope=process") != set.code(event));
}

} // namespace iogauge::test
