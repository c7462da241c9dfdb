// PAPI as a program uses it. Failures are thrown, since Catch2's assertions belong to the main thread.
#pragma once

#include "support/process.hpp"

#include <catch2/catch.hpp>
#include <papi.h>

namespace iogauge::test {

using Values = std::vector<long long>;

// Throws PAPI's message for an error.
void check(int status);
void initialise_papi();

class EventSet {
public:
    explicit EventSet(const Words& events = {}, const std::string& prefix = "iogauge:::");
    ~EventSet();
    EventSet(const EventSet&) = delete;
    EventSet& operator=(const EventSet&) = delete;

    [[nodiscard]] int id() const { return id_; }
    [[nodiscard]] int code(const std::string& event) const;
    [[nodiscard]] int try_add(const std::string& event) const;
    void add(const std::string& event) const { check(try_add(event)); }
    void remove(const std::string& event) const { check(PAPI_remove_event(id_, code(event))); }
    // For the calls that PAPI refuses until a set has a component.
    void assign_component() const;

    void start() const { check(PAPI_start(id_)); }
    void reset() const { check(PAPI_reset(id_)); }
    [[nodiscard]] Values read() const;
    Values stop() const;
    Values count(const std::function<void()>& work) const;

private:
    std::string prefix_;
    int id_ = PAPI_NULL;
};

using Counts = std::map<std::string, long long>;

// What each of the events reads after `work`.
Counts count_each(const Words& events, const std::function<void()>& work,
                  const std::string& prefix = "iogauge:::", const std::string& qualifiers = "");
Counts without_zeros(Counts counts);

struct EventRow {
    std::string name;
    std::string behaviour;
    std::string unit;
    std::string description;

    [[nodiscard]] bool is_time() const { return unit.starts_with("ns") || unit == "µs"; }
};
// The rows of the event reference, for each of these families.
std::vector<EventRow> event_rows(const Words& tables);
Words names_of(const std::vector<EventRow>& rows, const std::function<bool(const EventRow&)>& wanted = nullptr);

class Descriptor {
public:
    explicit Descriptor(int fd);
    ~Descriptor();
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    operator int() const { return fd_; }

private:
    int fd_;
};

// `read` and `write` with a scratch buffer, of up to 1 MiB and aligned.
char* scratch();
long take(int fd, size_t size);
long put(int fd, size_t size);

// Whether a process or thread is inside the system call with this number.
bool is_in_system_call(int id, long number);

// The names of the system calls that strace sees in 100 steps of workloads/counted.c.
Words system_calls_during(const std::string& work, const Words& events);

// Runs `work` in a forked child. Throws if that fails or crashes.
Values in_child(const std::function<Values()>& work);

} // namespace iogauge::test

template <>
struct Catch::StringMaker<iogauge::test::Counts> {
    static std::string convert(const iogauge::test::Counts& counts) {
        std::string text;
        for (const auto& [name, value] : counts)
            text += name + "=" + std::to_string(value) + " ";
        return text;
    }
};
