#include "library/papi/event_set.hpp"

#include <csignal>
#include <iterator>
#include <pthread.h>
#include <regex>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace iogauge::test {

void check(int status) {
    if (status < PAPI_OK)
        throw std::runtime_error(PAPI_strerror(status));
}

void initialise_papi() {
    if (PAPI_is_initialized() != PAPI_NOT_INITED)
        return;
    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_thread_init(pthread_self));
}

EventSet::EventSet(const Words& events, const std::string& prefix) : prefix_(prefix) {
    initialise_papi();
    check(PAPI_create_eventset(&id_));
    for (const std::string& event : events)
        add(event);
}

EventSet::~EventSet() {
    if (PAPI_is_initialized() == PAPI_NOT_INITED)
        return;
    PAPI_stop(id_, nullptr);
    PAPI_cleanup_eventset(id_);
    PAPI_destroy_eventset(&id_);
}

int EventSet::code(const std::string& event) const {
    int code = 0;
    check(PAPI_event_name_to_code((prefix_ + event).c_str(), &code));
    return code;
}

int EventSet::try_add(const std::string& event) const {
    return PAPI_add_named_event(id_, (prefix_ + event).c_str());
}

void EventSet::assign_component() const {
    check(PAPI_assign_eventset_component(id_, PAPI_get_component_index(prefix_.substr(0, prefix_.find(':')).c_str())));
}

Values EventSet::read() const {
    Values values(PAPI_num_events(id_));
    check(PAPI_read(id_, values.data()));
    return values;
}

Values EventSet::stop() const {
    Values values(PAPI_num_events(id_));
    check(PAPI_stop(id_, values.data()));
    return values;
}

Values EventSet::count(const std::function<void()>& work) const {
    start();
    work();
    return stop();
}

Counts count_each(const Words& events, const std::function<void()>& work, const std::string& prefix,
                  const std::string& qualifiers) {
    const EventSet set({}, prefix);
    for (const std::string& event : events)
        set.add(event + qualifiers);
    const Values values = set.count(work);
    Counts counts;
    for (size_t index = 0; index < events.size(); ++index)
        counts[events[index]] = values[index];
    return counts;
}

Counts without_zeros(Counts counts) {
    std::erase_if(counts, [](const auto& count) { return count.second == 0; });
    return counts;
}

std::vector<EventRow> event_rows(const Words& tables) {
    const std::map<std::string, std::string> headings = {{"appio", "appio's events"},
                                                         {"totals", "Further totals"},
                                                         {"posix", "Darshan's POSIX counters"},
                                                         {"stdio", "Darshan's STDIO counters"},
                                                         {"mpiio", "Darshan's MPI-IO counters"},
                                                         {"field", "Further counters for each file"}};
    const std::string page = read_file(source("docs/reference/events.md"));
    const std::regex row_form(R"(\| `(\w+)` \| (\w+) \| (\S+) \| (.*) \|)");
    std::vector<EventRow> rows;
    for (const std::string& table : tables) {
        std::istringstream lines(page.substr(page.find("## " + headings.at(table)) + 1));
        for (std::string line; std::getline(lines, line) && !line.starts_with("## ");)
            if (std::smatch cells; std::regex_match(line, cells, row_form))
                rows.push_back({cells[1], cells[2], cells[3], cells[4]});
    }
    return rows;
}

Words names_of(const std::vector<EventRow>& rows, const std::function<bool(const EventRow&)>& wanted) {
    Words names;
    for (const EventRow& row : rows)
        if (!wanted || wanted(row))
            names.push_back(row.name);
    return names;
}

Descriptor::Descriptor(int fd) : fd_(fd) {
    if (fd < 0)
        throw std::system_error(errno, std::generic_category(), "no descriptor");
}

Descriptor::~Descriptor() {
    close(fd_);
}

char* scratch() {
    alignas(4096) static char bytes[1 << 20];
    return bytes;
}

long take(int fd, size_t size) {
    return read(fd, scratch(), size);
}

long put(int fd, size_t size) {
    return write(fd, scratch(), size);
}

bool is_in_system_call(int id, long number) {
    return read_file("/proc/" + std::to_string(id) + "/syscall").starts_with(std::to_string(number) + " ");
}

Words system_calls_during(const std::string& work, const Words& events) {
    const TempDir dir;
    const Finished traced = run(Words{"strace", "-o", dir / "log", built("tests/library/papi/counted"), work} + events);
    Words calls;
    int marks = 0;
    std::istringstream lines(read_file(dir / "log"));
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("getpgrp("))
            ++marks;
        else if (marks == 1)
            calls.push_back(line.substr(0, line.find('(')));
    }
    if (traced.status != 0 || marks != 2 || traced.out == "\n")
        throw std::runtime_error("the traced program counted nothing: " + traced.err);
    return calls;
}

Values in_child(const std::function<Values()>& work) {
    const TempDir dir;
    const pid_t child = fork();
    if (child == 0) {
        // Otherwise Catch2 would report the child's crash as if it were the test program.
        std::signal(SIGSEGV, SIG_DFL);
        std::signal(SIGABRT, SIG_DFL);
        try {
            std::string text;
            for (const long long value : work())
                text += std::to_string(value) + " ";
            write_file(dir / "result", text);
            _exit(0);
        } catch (const std::exception& error) {
            write_file(dir / "result", error.what());
            _exit(1);
        }
    }
    int status = 0;
    waitpid(child, &status, 0);
    std::istringstream result(read_file(dir / "result"));
    if (status != 0)
        throw std::runtime_error("the child's wait status is " + std::to_string(status) + ": " + result.str());
    return {std::istream_iterator<long long>(result), {}};
}

} // namespace iogauge::test
