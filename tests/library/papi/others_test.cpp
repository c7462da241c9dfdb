// Counting another process or thread.
#include "library/papi/event_set.hpp"
#include "support/recorded.hpp"

#include <csignal>
#include <fcntl.h>
#include <future>
#include <latch>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace iogauge::test {
namespace {

using Catch::Contains;

enum Launch { plain, recorded };

// workloads/target.c.
class Target {
public:
    explicit Target(Launch launch, const Words& options = {})
        : running_(
              (launch == plain ? Words{} : iogauge(Words{"run", "-q", "-o", "recording"} + options + Words{"--"})) +
                  Words{"sh", "-c", "echo $$ >pid; exec \"$0\"", built("tests/library/papi/target")},
              {.directory = dir_.path()}) {
        await_answers();
        pid_ = std::stoi(read_file(dir_ / "pid"));
    }

    [[nodiscard]] int pid() const { return pid_; }
    [[nodiscard]] std::string qualifier() const { return ":pid=" + std::to_string(pid_); }
    [[nodiscard]] bool is_traced() const { return status_of(pid_, "TracerPid") != "0"; }
    [[nodiscard]] int second_thread() const {
        for (const auto& task : fs::directory_iterator("/proc/" + std::to_string(pid_) + "/task"))
            if (const int tid = std::stoi(task.path().filename()); tid != pid_)
                return tid;
        throw std::runtime_error("the target has one thread");
    }

    void obey(const std::string& orders) {
        running_.send(orders);
        answers_ += orders.size();
        await_answers();
    }
    int finish() { return running_.finish().status; }

private:
    void await_answers() const {
        if (!eventually([&] { return running_.out().size() == answers_; }))
            throw std::runtime_error("the target does not answer: " + running_.err());
    }

    TempDir dir_;
    Running running_;
    size_t answers_ = 1;
    int pid_ = 0;
};

// A process has one tracer at most, so nothing else can trap it meanwhile.
class Occupied {
public:
    explicit Occupied(int pid) : pid_(pid) { REQUIRE(ptrace(PTRACE_SEIZE, pid, nullptr, 0) == 0); }
    ~Occupied() {
        ptrace(PTRACE_INTERRUPT, pid_, nullptr, 0);
        waitpid(pid_, nullptr, __WALL);
        ptrace(PTRACE_DETACH, pid_, nullptr, 0);
    }

private:
    int pid_;
};

// What papi_command_line prints when `work` happens inside its window. It is stopped there for as long as that takes.
std::string sample(const Words& events, const std::function<void()>& work) {
    for (int attempt = 0; attempt < 10; ++attempt) {
        Running tool(Words{built("component/papi_command_line")} + events);
        const auto is_waiting = [&] { return is_in_system_call(tool.pid(), SYS_clock_nanosleep); };
        const auto is_in_state = [&](char state) { return status_of(tool.pid(), "State").starts_with(state); };
        eventually([&] { return is_waiting() || is_in_state('Z'); });
        kill(tool.pid(), SIGSTOP);
        eventually([&] { return is_in_state('T') || is_in_state('Z'); });
        if (!is_waiting())
            continue;
        work();
        kill(tool.pid(), SIGCONT);
        return tool.finish().out;
    }
    throw std::runtime_error("papi_command_line never waits in its window");
}

int ended_process() {
    Running process({"true"});
    process.finish();
    return process.pid();
}

} // namespace

TEST_CASE("PAPI_attach counts one thread of another process", "[others]") {
    const Launch launch = GENERATE(plain, recorded);
    const bool events_first = GENERATE(false, true);
    CAPTURE(launch, events_first);
    Target target(launch);
    target.obey("wt");
    const EventSet set;
    set.assign_component();
    if (!events_first)
        check(PAPI_attach(set.id(), target.pid()));
    for (const char* event : {"WRITE_BYTES", "WRITE_BYTES:scope=process", "POSIX_WRITES:path=target.dat"})
        set.add(event);
    if (events_first)
        check(PAPI_attach(set.id(), target.pid()));

    set.start();
    CHECK(target.is_traced() == (launch == plain));
    target.obey("wwt");
    CHECK(set.read() == Values{200, 207, 2});
    set.reset();
    target.obey("w");
    CHECK(set.stop() == Values{100, 100, 1});
    CHECK_FALSE(target.is_traced());

    target.obey("w");
    CHECK(set.count([&] { target.obey("t"); }) == Values{0, 7, 0});

    check(PAPI_detach(set.id()));
    const Descriptor null(open("/dev/null", O_WRONLY));
    CHECK(set.count([&] { put(null, 3), target.obey("w"); }) == Values{4, 4, 0}); // with the order's byte
    CHECK(target.finish() == 0);
}

TEST_CASE("PAPI_attach counts another process's thread that has made no call yet", "[others]") {
    Target target(GENERATE(plain, recorded));
    const EventSet set({"WRITE_BYTES"}, GENERATE("iogauge:::", "appio:::"));
    check(PAPI_attach(set.id(), target.second_thread()));
    CHECK(set.count([&] { target.obey("twt"); }) == Values{14});
}

TEST_CASE("PAPI_attach counts a thread of the calling process, and keeps its values when it ends", "[others]") {
    const Descriptor null(open("/dev/null", O_WRONLY));
    std::promise<int> tid;
    std::latch started(1);
    const EventSet set({"WRITE_BYTES"});
    std::jthread worker([&] {
        tid.set_value(gettid());
        started.wait();
        put(null, 40);
    });
    const int attached = PAPI_attach(set.id(), tid.get_future().get());
    const int running = PAPI_start(set.id());
    started.count_down();
    REQUIRE(attached == PAPI_OK);
    REQUIRE(running == PAPI_OK);
    put(null, 1);
    worker.join();
    const bool read_in_between = GENERATE(true, false);
    CAPTURE(read_in_between);
    if (read_in_between)
        CHECK(set.read() == Values{40});
    std::thread([&] { put(null, 500); }).join();
    CHECK(set.stop() == Values{40});
}

TEST_CASE("counts go on across the target's exec, and stand after its end", "[others]") {
    const Launch launch = GENERATE(plain, recorded);
    CAPTURE(launch);
    Target target(launch);
    const EventSet whole({"WRITE_BYTES" + target.qualifier(), "POSIX_WRITES:path=target.dat" + target.qualifier()});
    const EventSet main_thread({"WRITE_BYTES"}, "appio:::");
    check(PAPI_attach(main_thread.id(), target.pid()));
    whole.start();
    main_thread.start();
    target.obey("wtxw");
    CHECK(whole.read() == Values{207, 3});
    CHECK(main_thread.read() == Values{200});
    target.obey("xwxt");
    CHECK(target.finish() == 0);
    CHECK(main_thread.stop() == Values{300});
    CHECK(whole.stop() == Values{314, 5});
}

TEST_CASE("a process under iogauge run --trap is read from its tracer's recording", "[others]") {
    Target target(recorded, {"--trap"});
    target.obey("w");
    const EventSet set({"WRITE_BYTES" + target.qualifier(), "POSIX_WRITES:path=target.dat" + target.qualifier()});
    CHECK(set.count([&] { target.obey("wtxw"); }) == Values{207, 3});
}

TEST_CASE("one set counts several processes and its own", "[others]") {
    Target first(plain);
    Target second(recorded);
    const Descriptor null(open("/dev/null", O_WRONLY));
    const EventSet set({"WRITE_BYTES" + first.qualifier(), "WRITE_BYTES" + second.qualifier(), "WRITE_BYTES",
                        "WRITE_NSEC" + first.qualifier(), "WRITE_NSEC" + second.qualifier()});
    const auto start = std::chrono::steady_clock::now();
    const Values values = set.count([&] { first.obey("w"), second.obey("ttt"); });
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
    CHECK(Values(values.begin(), values.begin() + 3) == Values{100, 21, 4}); // the orders are this thread's writes
    for (const long long time : {values[3], values[4]}) {
        CHECK(time > 0);
        CHECK(time < elapsed.count());
    }
}

TEST_CASE("a trapped process stays counted by one set when another stops", "[others]") {
    Target target(plain);
    const EventSet first({"WRITE_BYTES" + target.qualifier()});
    const EventSet second({"WRITE_BYTES" + target.qualifier()}, "appio:::");
    first.start();
    second.start();
    target.obey("w");
    CHECK(first.stop() == Values{100});
    target.obey("w");
    CHECK(second.stop() == Values{200});
    CHECK_FALSE(target.is_traced());
}

TEST_CASE("a process is released once no event names it", "[others]") {
    const Target target(plain);
    const EventSet set({"WRITE_BYTES"});
    SECTION("the event is removed") {
        set.add("WRITE_BYTES" + target.qualifier());
        set.remove("WRITE_BYTES" + target.qualifier());
    }
    SECTION("the event is refused") {
        CHECK_THROWS_WITH(set.add("STDIO_WRITES" + target.qualifier()), Contains("use the POSIX_ events"));
    }
    SECTION("the set is cleaned up") {
        set.add("WRITE_BYTES" + target.qualifier());
        check(PAPI_cleanup_eventset(set.id()));
    }
    CHECK_FALSE(target.is_traced());
}

TEST_CASE("papi_command_line samples a process in one window for all events", "[others]") {
    const Launch launch = GENERATE(plain, recorded);
    CAPTURE(launch);
    Target target(launch);
    target.obey("wwww");
    const std::string bytes = "iogauge:::WRITE_BYTES" + target.qualifier() + ":window=500";
    const std::string calls = "iogauge:::WRITE_CALLS" + target.qualifier();
    const auto start = std::chrono::steady_clock::now();
    const std::string out = sample({bytes, calls}, [&] {
        CHECK(target.is_traced() == (launch == plain));
        target.obey("wtxw");
    });
    CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(500));
    CHECK_THAT(out, Contains(bytes + " : \t207 ") && Contains(calls + " : \t3 "));
    CHECK_FALSE(target.is_traced());
    target.obey("w");
    CHECK(target.finish() == 0);
}

TEST_CASE("a window's result is kept, and a set has only one window", "[others]") {
    const Descriptor null(open("/dev/null", O_WRONLY));
    const EventSet set({"WRITE_BYTES:window=1", "WRITE_CALLS:window=1"});
    CHECK_THROWS_WITH(set.add("READ_BYTES:window=2"), Contains("share one window"));
    CHECK(set.count([&] { put(null, 10); }) == Values{0, 0});
}

TEST_CASE("without ptrace, /proc gives bytes and calls, and other events say why not", "[others]") {
    Target target(plain);
    target.obey("w");
    const Occupied occupied(target.pid());
    const EventSet set;
    for (const char* event : {"WRITE_BYTES", "WRITE_CALLS", "READ_BYTES"})
        set.add(event + target.qualifier());
    const auto reason_and_remedy =
        Contains("already traced by process " + std::to_string(getpid()) + "; detach that first");
    CHECK_THROWS_WITH(set.add("OPEN_CALLS" + target.qualifier()), reason_and_remedy);
    CHECK(set.count([&] { target.obey("wwt"); }) == Values{207, 3, 3}); // it reads one byte for each order
    CHECK_THAT(run({built("component/papi_command_line"), "iogauge:::OPEN_CALLS" + target.qualifier()}).out,
               reason_and_remedy);

    const EventSet thread({"WRITE_BYTES"});
    check(PAPI_attach(thread.id(), target.pid()));
    CHECK(thread.count([&] { target.obey("wt"); }) == Values{100});
}

TEST_CASE("what a recording cannot give is refused with the remedy", "[others]") {
    const Target target(recorded, {"--level", "count"});
    const EventSet set({"WRITE_BYTES" + target.qualifier()});
    CHECK_THROWS_WITH(set.add("WRITE_USEC" + target.qualifier()), Contains("--level time"));
    CHECK_THROWS_WITH(set.add("WRITE_WOULD_BLOCK" + target.qualifier()), Contains("add the event there"));
}

TEST_CASE("a process that is gone is named in the error", "[others]") {
    const int gone = ended_process();
    const auto names_it = Contains("there is no process " + std::to_string(gone));
    const std::string event = "WRITE_BYTES:pid=" + std::to_string(gone);
    const EventSet set({"WRITE_BYTES"});
    CHECK_THROWS_WITH(set.add(event), names_it);
    CHECK_THROWS_WITH(check(PAPI_attach(set.id(), gone)), Contains("no process or thread " + std::to_string(gone)));
    CHECK_THAT(run({built("component/papi_command_line"), "iogauge:::" + event}).out, names_it);

    const Descriptor null(open("/dev/null", O_WRONLY));
    CHECK(set.count([&] { put(null, 3); }) == Values{3});
}

TEST_CASE("PAPI_read makes no system call on a process under iogauge run", "[others]") {
    Target target(recorded);
    target.obey("wt");
    CHECK(system_calls_during("papi-reads", {"iogauge:::WRITE_BYTES" + target.qualifier(),
                                             "iogauge:::WRITE_NSEC" + target.qualifier(),
                                             "iogauge:::POSIX_ACCESS1_ACCESS:path=*.dat" + target.qualifier()})
              .empty());
}

} // namespace iogauge::test
