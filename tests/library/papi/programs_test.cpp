// Whole programs: each way of getting libpapi, the examples, and PAPI's own tools and tests.
#include "library/papi/event_set.hpp"
#include "support/recorded.hpp"

namespace iogauge::test {
namespace {

using Catch::Contains;
using Variables = std::map<std::string, std::string>;

const Words writes = {"iogauge:::WRITE_BYTES", "iogauge:::WRITE_CALLS"};
const Words transfers = writes + Words{"iogauge:::READ_BYTES", "iogauge:::READ_CALLS"};
const Words all_tables = {"appio", "totals", "posix", "stdio", "mpiio", "field"};

std::string workload(const std::string& name) {
    return built("tests/library/papi/" + name);
}

Words loading_late() {
    return {workload("loads_late"), workload("libcounter.so"), workload("libplugin.so")};
}

Finished succeed(const Words& command, const Setup& setup = {}) {
    Finished finished = run(command, setup);
    CAPTURE(command, finished.err);
    REQUIRE(finished.status == 0);
    return finished;
}

std::string output(const Words& command, const Variables& variables = {}) {
    return succeed(command, {.variables = variables}).out;
}

// From the first `start` up to the next `end`.
std::string part_of(const std::string& text, const std::string& start, const std::string& end) {
    const size_t first = text.find(start);
    return first == std::string::npos ? "" : text.substr(first, text.find(end, first + start.size()) - first);
}

std::string without(std::string text, std::string_view characters) {
    std::erase_if(text, [&](char character) { return characters.find(character) != std::string_view::npos; });
    return text;
}

void for_each_listed_event(const std::function<void(const std::string& name, const EventRow&)>& visit) {
    for (const EventRow& row : event_rows(all_tables))
        visit("iogauge:::" + row.name, row);
    const std::vector<EventRow> appio = event_rows({"appio"});
    REQUIRE(appio.size() == 45);
    for (const EventRow& row : appio)
        visit("appio:::" + row.name, row);
}

// The names for which `text` lacks the name between `before` and `after`.
Words events_missing_from(const std::string& text, const std::string& before, const std::string& after) {
    Words missing;
    for_each_listed_event([&](const std::string& name, const EventRow&) {
        if (text.find(before + name + after) == std::string::npos)
            missing.push_back(name);
    });
    return missing;
}

} // namespace

TEST_CASE("counts need no LD_PRELOAD, however libpapi is linked", "[loading]") {
    const std::string program = workload(GENERATE("counted", "counted_libc_first", "counted_through_library"));
    CAPTURE(program);
    CHECK(output(Words{program, "write"} + transfers) == "5 1 0 0\n");
    CHECK(output(Words{program, "streams"} + transfers) == "21 1 40 1\n");
    CHECK(output(Words{program, "two-threads", "iogauge:::WRITE_BYTES:scope=process"}) == "105\n");
}

TEST_CASE("a late libpapi counts a still later library, and can be unloaded", "[loading]") {
    CHECK(output(loading_late() + writes) == "18 2\nunloaded\n");
    CHECK(output(loading_late() + writes, {{"LD_BIND_NOW", "1"}}) == "18 2\nunloaded\n");
}

TEST_CASE("without rebinding, a libpapi behind libc is disabled and names the remedy", "[loading]") {
    const auto [command, counts, rest] = GENERATE(table<Words, std::string, std::string>({
        {Words{workload("counted_libc_first"), "write"}, "5 1", "\n"},
        {Words{workload("counted_through_library"), "write"}, "5 1", "\n"},
        {loading_late(), "18 2", "\nunloaded\n"},
    }));
    const Finished disabled = succeed(command + writes, {.variables = {{"IOGAUGE_REBIND", "0"}}});
    CHECK(disabled.out == rest);
    CHECK_THAT(disabled.err, Contains("rebinding is off") && Contains("set LD_PRELOAD") && Contains("not counting"));
    CHECK(output(command + writes, {{"IOGAUGE_REBIND", "0"}, {"LD_PRELOAD", built("src/libiogauge.so")}}) ==
          counts + rest);
}

TEST_CASE("plain -lpapi needs no rebinding", "[loading]") {
    CHECK(output(Words{workload("counted"), "write"} + writes, {{"IOGAUGE_REBIND", "0"}}) == "5 1\n");
}

TEST_CASE("without the stdio hooks, fread and fwrite stay exact and the component says what is lost", "[loading]") {
    const Words command = Words{workload("counted"), "streams"} + transfers +
                          Words{"iogauge:::STDIO_BYTES_WRITTEN", "iogauge:::STDIO_BYTES_READ"};
    const Finished unhooked = succeed(command, {.variables = {{"IOGAUGE_STDIO_HOOKS", "0"}}});
    CHECK(unhooked.out == "21 1 40 1 21 40\n");
    CHECK_THAT(unhooked.err, Contains("without the stdio hooks"));
    CHECK_THAT(succeed(command).err, !Contains("without the stdio hooks"));
}

TEST_CASE("under iogauge run, both PAPI and the recording see each call once", "[loading]") {
    const std::string level = GENERATE("count", "time");
    const std::string program = workload(GENERATE("counted", "counted_through_library"));
    CAPTURE(level, program);
    const TempDir dir;
    const Measured measured = measure(dir,
                                      {program, "two-threads", "iogauge:::WRITE_BYTES",
                                       "iogauge:::POSIX_BYTES_WRITTEN:scope=process", "iogauge:::WRITE_NSEC"},
                                      {"--level", level});
    CHECK_THAT(measured.out, Catch::Matches("5 105 [1-9][0-9]*\n"));
    CHECK(measured.file("/dev/zero").number("bytes_written") == 105);
}

TEST_CASE("PAPI still counts when iogauge run records nothing", "[loading]") {
    const TempDir dir;
    CHECK(measure(dir, Words{workload("counted"), "write"} + writes, {"--level", "none"}).out == "5 1\n");
}

TEST_CASE("a read makes one system call, unless an event asks whether it would block", "[loading]") {
    const Words others = names_of(event_rows({"appio"}), [](const EventRow& row) {
        return row.name.starts_with("READ_") && !row.name.ends_with("WOULD_BLOCK");
    });
    Words events = {"iogauge:::SOCK_READ_BYTES", "iogauge:::POSIX_SEQ_READS"};
    for (const std::string& name : others)
        events.push_back("iogauge:::" + name);
    CHECK(system_calls_during("reads", events) == Words(100, "read"));
    CHECK(system_calls_during("reads", {"appio:::READ_WOULD_BLOCK"}).size() == 200);
    CHECK(system_calls_during("papi-reads", events).empty());
}

TEST_CASE("the C example counts a file's reads", "[examples]") {
    const TempDir dir;
    write_file(dir / "input", std::string(10'000, 'x'));
    CHECK(output({built("examples/count_reads"), dir / "input"}) ==
          "iogauge:::READ_BYTES 10000\niogauge:::READ_CALLS 4\niogauge:::READ_SHORT 1\n");
}

TEST_CASE("the Fortran example counts a record and its two markers", "[examples]") {
    const TempDir dir;
    CHECK(succeed({built("examples/count_writes")}, {.directory = dir.path()}).out ==
          "iogauge:::POSIX_BYTES_WRITTEN:path=*.dat 8008\n");
    CHECK(fs::file_size(dir / "field.dat") == 8008);
}

TEST_CASE("the Python example counts a copy", "[examples]") {
    const TempDir dir;
    write_file(dir / "from", std::string(123'456, 'x'));
    const Words launcher = GENERATE(Words{}, iogauge({"run", "-q", "-o", "recording", "--"}));
    CHECK(succeed(launcher + Words{"/usr/bin/python3", source("examples/count_copy.py"), "from", "to"},
                  {dir.path(), {{"LD_LIBRARY_PATH", built("component")}}})
              .out == "iogauge:::READ_BYTES 123456\niogauge:::WRITE_BYTES 123456\n");
}

TEST_CASE("the high-level example reports the events of PAPI_EVENTS for each region", "[examples]") {
    const TempDir dir;
    succeed({built("examples/regions")},
            {dir.path(),
             {{"PAPI_EVENTS", "iogauge:::WRITE_BYTES,appio:::READ_BYTES,iogauge:::STDIO_OPENS:path=*.dat,"
                              "iogauge:::STDIO_MAX_BYTE_WRITTEN:path(*.dat)=instant"}}});
    const std::string report = without(read_file(fs::directory_iterator(dir / "papi_hl_output")->path()), " \n\"");
    CHECK_THAT(part_of(report, "name:checkpoint", "name:"),
               Contains("WRITE_BYTES:8000,") && Contains("READ_BYTES:0") && Contains("path=*.dat:1,"));
    CHECK_THAT(part_of(report, "name:restart", "name:"),
               Contains("WRITE_BYTES:0,") && Contains("READ_BYTES:8000") && Contains("path(*.dat):7999"));
}

TEST_CASE("papi_component_avail lists both components as active", "[tools]") {
    const std::string all = output({built("component/papi_component_avail")});
    const std::string active = without(all.substr(all.find("Active components")), " ");
    CHECK_THAT(part_of(active, "Name:appio", "Name:"), Contains("Native:45,"));
    CHECK_THAT(part_of(active, "Name:iogauge", "Name:"), Contains("I/OandMPIcalls"));
    CHECK_THAT(all, Contains("Name:   perf_event ") && Contains("Name:   sde "));
}

TEST_CASE("papi_native_avail gives every event with its description and unit", "[tools]") {
    // It wraps lines in the middle of words.
    const std::string listing = without(output({built("component/papi_native_avail"), "-i", ":::"}), " |\n");
    const std::map<std::string, std::string> short_units = {{"µs", "us"}, {"ns²", "ns^2"}, {"bytes²", "bytes^2"}};
    for_each_listed_event([&](const std::string& name, const EventRow& row) {
        CAPTURE(name);
        const std::string unit = short_units.contains(row.unit) ? short_units.at(row.unit) : row.unit;
        const std::string entry = part_of(listing, name + without(row.description, " |"), "-----");
        CHECK_THAT(entry, Contains("Units:" + unit));
    });
    CHECK_THAT(part_of(listing, "iogauge:::READ_BYTES", "-----"),
               Contains(":scope=process") && Contains(":path=") && Contains(":pid=") && Contains(":window="));
}

TEST_CASE("papi_native_avail stays short, and the names that it leaves out still work", "[tools]") {
    // A machine's own events can take 4,500 lines, and the whole list is to stay under 7,000.
    CHECK(std::ranges::count(output({built("component/papi_native_avail"), "-i", ":::"}), '\n') < 2500);
    CHECK_THAT(output({built("component/papi_command_line"), "iogauge:::MPI_SEND_CALLS:scope=process"}),
               Contains("iogauge:::MPI_SEND_CALLS:scope=process : \t0 calls"));
}

TEST_CASE("papi_command_line takes the events, and does no I/O of its own while they count", "[tools]") {
    const std::string out = output({built("component/papi_command_line"), "iogauge:::READ_BYTES",
                                    "iogauge:::NO_SUCH_EVENT", "iogauge:::POSIX_OPENS:path=*.h5"});
    CHECK_THAT(out,
               Contains("iogauge:::READ_BYTES : \t0 bytes") && Contains("iogauge:::POSIX_OPENS:path=*.h5 : \t0 calls"));
    CHECK_THAT(out, Contains("Failed adding: iogauge:::NO_SUCH_EVENT"));
}

TEST_CASE("PAPI's all_native_events adds, starts and stops every event", "[tools]") {
    const std::string out = output({workload("all_native_events")});
    // These two are refused without `iogauge run --faults`.
    CHECK(events_missing_from(out, "Added and Stopped ", " successfully.") ==
          Words{"iogauge:::FILE_FAULTS", "iogauge:::FILE_FAULT_NSEC"});
    CHECK_THAT(out, Contains("Added and Stopped iogauge:::READ_BYTES:path=* successfully."));
    CHECK_THAT(out, !Contains("Error adding appio"));
    CHECK(out.find("PASSED") != std::string::npos);
}

TEST_CASE("PAPI's get_event_component finds every event in its component", "[tools]") {
    const std::string out = output({workload("get_event_component")});
    CHECK(events_missing_from(out, " ", "\n").empty());
    CHECK(out.find("PASSED") != std::string::npos);
}

TEST_CASE("PAPI's failed_events and disable_component pass", "[tools]") {
    CHECK_THAT(output({workload("failed_events")}), Contains("PASSED") && !Contains("Unexpectedly"));
    CHECK_THAT(output({workload("disable_component")}), Contains("PASSED") && Contains("iogauge"));
}

TEST_CASE("a stock libpapi gets the main counters as software-defined events", "[sde]") {
    if (PAPI_VERSION_MINOR(PAPI_VERSION) != 0)
        skip("Debian 12's libpapi can run only programs that were built for PAPI 7.0");
    const fs::path stock = STOCK_LIBPAPI;
    INFO("this needs the packages libpapi7.0 and libsde1");
    REQUIRE(stock.is_absolute());
    const Variables preloaded = {{"LD_LIBRARY_PATH", stock.parent_path()}, {"LD_PRELOAD", built("src/libiogauge.so")}};
    const auto counts = [&](const std::string& work, const Words& names) {
        Words command = {workload("counted"), work};
        for (const std::string& name : names)
            command.push_back("sde:::iogauge::" + name);
        return output(command, preloaded);
    };
    REQUIRE(output(Words{workload("counted"), "write"} + writes, preloaded) == "\n"); // so it lacks the component
    CHECK(counts("two-threads", {"WRITE_BYTES", "WRITE_CALLS", "THREAD_WRITE_BYTES", "THREAD_WRITE_CALLS"}) ==
          "105 2 5 1\n");
    CHECK(counts("streams", {"WRITE_BYTES", "READ_BYTES", "READ_CALLS", "OPEN_CALLS"}) == "21 40 1 0\n");
    CHECK_THAT(counts("write", {"WRITE_NSEC", "READ_NSEC"}), Catch::Matches("[1-9][0-9]* 0\n"));
}

} // namespace iogauge::test
