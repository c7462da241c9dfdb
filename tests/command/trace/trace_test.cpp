// A recording's I/O over time: its trace, and its heat map.
#include "command/analysis/job.hpp"
#include "command/analysis/trace/recorded_trace.hpp"
#include "core/recording/trace.hpp"
#include "support/recorded.hpp"

#include <catch2/catch.hpp>
#include <csignal>
#include <random>

namespace iogauge::test {
namespace {

using analysis::IoDetail;
using analysis::TraceEvent;
using Catch::Contains;

struct Traced {
    TempDir dir;
    fs::path recording = dir / "recording";
    std::unique_ptr<analysis::Trace> trace;
    std::vector<IoDetail> calls;

    void record(const Words& command, const Words& options, int status = 0) {
        const Finished finished =
            run(iogauge({"run", "-q", "-o", recording}) + options + Words{"--"} + command, {dir.path()});
        CAPTURE(finished.err);
        REQUIRE(finished.status == status);
        trace = analysis::open_recorded_trace(recording, {});
        for (size_t location = 0; trace && location < trace->locations.size(); ++location)
            read_location(location);
    }

    [[nodiscard]] std::string path_of(const IoDetail& call) const {
        return call.file == analysis::no_index ? "" : trace->files.at(call.file);
    }

private:
    void read_location(size_t location) {
        uint64_t latest = 0;
        int depth = 0;
        for (const auto events = trace->events_of(location); const TraceEvent* event = events->next();) {
            depth += event->kind == TraceEvent::Kind::enter ? 1 : event->kind == TraceEvent::Kind::leave ? -1 : 0;
            if (depth < 0 || event->time < std::exchange(latest, event->time) || latest > trace->end)
                FAIL("an event is out of place at " << event->time);
            if (event->io)
                calls.push_back(*event->io);
        }
        CHECK(depth == 0);
    }
};

Words phases(const std::string& scenario) {
    return {built("tests/command/trace/phases"), scenario};
}

} // namespace

TEST_CASE("a trace holds each call, in order, with its file, offset and size") {
    const Words source = GENERATE(Words{}, Words{"--trap"});
    CAPTURE(source);
    Traced traced;
    traced.record(phases("known_calls"), Words{"--level", "log"} + source);
    std::string calls;
    for (const IoDetail& call : traced.calls)
        if (traced.path_of(call) == traced.dir / "file")
            calls += std::string(io_operation_names.at(static_cast<size_t>(call.operation))) +
                     (call.offset ? " " + std::to_string(call.bytes) + "@" + std::to_string(*call.offset) : "") + ";";
    CHECK(calls == "open;write 100@0;write 100@100;write 100@200;write 100@300;write 100@400;write 1@3298534883328;"
                   "seek;read 30@150;sync;close;");
    CHECK(traced.calls.back().failed);
    CHECK(traced.calls.back().error == ENOENT);
}

TEST_CASE("a trace's calls and bytes equal the counters of the same run") {
    const auto of_run = [](const std::string& program, const std::string& scenario) {
        return Words{built("tests/library/run/" + program), scenario};
    };
    const Words command = GENERATE_COPY(
        Words{"sh", "-c", "seq 20000 > a; sort a | tr 1 2 > b; tar cf c a b; cp c d; cat missing; dd if=d of=e bs=77"},
        Words{"python3", "-c", "import json, subprocess; subprocess.run(['ls', '-l'])"},
        of_run("hazards", "signal_handler"), of_run("hazards", "eight_threads"), of_run("hazards", "short_threads"),
        of_run("hazards", "fork_among_threads"), of_run("descriptors", "sockets"), of_run("streams", "writes"),
        of_run("asynchronous", "posix_aio_appends"), of_run("jobs", "is_killed"), of_run("jobs", "executes"));
    const std::string level = GENERATE("log", "all");
    CAPTURE(command, level);
    Traced traced;
    write_file(traced.dir / "file", ""); // to append to
    traced.record(command, {"--level", level},
                  command.back() == "is_killed"  ? 128 + SIGKILL
                  : command.back() == "executes" ? 4
                                                 : 0);

    std::map<std::string, int64_t> totals;
    std::map<std::string, int64_t> bytes_by_file;
    for (const IoDetail& call : traced.calls) {
        const bool reads = call.operation == IoOperation::read;
        if (is_transfer(call.operation)) {
            ++totals[reads ? "reads" : "writes"];
            totals[reads ? "bytes_read" : "bytes_written"] += static_cast<int64_t>(call.bytes);
            bytes_by_file[traced.path_of(call)] += static_cast<int64_t>(call.bytes);
        } else if (call.operation != IoOperation::wait) {
            ++totals[call.operation == IoOperation::sync ? "syncs" : "metadata_calls"];
        }
    }
    const Recorded recorded(traced.recording);
    const CsvRow counted = recorded.totals();
    REQUIRE(counted.number("writes") > 0);
    for (const std::string column : {"reads", "writes", "bytes_read", "bytes_written", "syncs", "metadata_calls"}) {
        CAPTURE(column);
        CHECK(totals[column] == counted.number(column));
    }
    for (const CsvRow& row : recorded.rows({"--view", "files"})) {
        CAPTURE(row.at("path"));
        CHECK(bytes_by_file[row.at("path")] == row.number("bytes_read") + row.number("bytes_written"));
    }
}

TEST_CASE("a call takes at most 32 bytes of trace") {
    Traced traced;
    traced.record(phases("many_calls"), {"--level", "log"});
    CHECK(traced.calls.size() == 200'001);
    CHECK(traced.trace->notes.empty());
    CHECK(fs::file_size(fs::directory_iterator(traced.recording)->path()) <= 32 * traced.calls.size());
}

TEST_CASE("at its limit the trace stops, the counters go on, and every reader says so") {
    Traced traced;
    traced.record(phases("many_calls"), {"--level", "log", "--trace-limit", "1"});
    CHECK(traced.calls.size() >= (1 << 20) / 33);
    CHECK(traced.calls.size() <= (1 << 20) / 24);
    const Recorded recorded(traced.recording);
    CHECK(recorded.totals().number("writes") == 200'000);
    for (const std::string format : {"text", "json", "html"})
        CHECK_THAT(recorded.text({"--format", format}), Contains("raise --trace-limit"));
    for (const std::string format : {"darshan", "clog2", "tlog", "otf2", "perfetto"}) {
        const Finished exported =
            run(iogauge({"export", traced.recording, "--to", format, "-o", traced.dir / ("out." + format)}));
        CAPTURE(format);
        CHECK(exported.status == 0);
        CHECK_THAT(exported.err, Contains("raise --trace-limit"));
    }
}

TEST_CASE("below level log there is no trace, and export says how to get one") {
    Traced traced;
    traced.record(phases("known_calls"), {});
    CHECK_FALSE(traced.trace);
    const Finished exported = run(iogauge({"export", traced.recording, "--to", "perfetto", "-o", traced.dir / "out"}));
    CHECK(exported.status == 1);
    CHECK_THAT(exported.err, Contains("--level log"));
    CHECK_FALSE(fs::exists(traced.dir / "out"));
}

TEST_CASE("a stored call reads back as it was") {
    std::mt19937_64 random(6);
    const auto of_bits = [&](int most) { return random() >> (64 - 1 - random() % most); };
    for (int round = 0; round < 2000; ++round) {
        recording::IoEvent call{.operation = static_cast<IoOperation>(random() % 16),
                                .through_stream = random() % 2 == 0,
                                .failed = random() % 2 == 0,
                                .file = static_cast<uint32_t>(of_bits(28)),
                                .size = static_cast<uint32_t>(of_bits(32)),
                                .offset = round % 7 == 0 ? recording::IoEvent::no_offset : of_bits(63),
                                .time = {of_bits(62), 0}};
        call.time.end = call.time.start + of_bits(52);
        const auto read = recording::IoEvent::decode(
            {std::bit_cast<uint64_t>(call.head()), call.time.start, call.low_word(), call.high_word()});
        const auto fields = [](const recording::IoEvent& event) {
            return std::tuple(event.operation, event.through_stream, event.failed, event.file, event.size, event.offset,
                              event.time.start, event.time.end);
        };
        REQUIRE(fields(read) == fields(call));
    }
}

TEST_CASE("the heat map holds every byte, at the time when it moved") {
    const Words options = GENERATE(Words{}, Words{"--level", "log"}, Words{"--trap"});
    CAPTURE(options);
    Traced traced;
    traced.record(phases("writes_rests_reads"), options);
    const analysis::Job job = analysis::load_job(traced.recording, {.heat = true});
    REQUIRE(job.heat.ranks.size() == 1);
    uint64_t written = 0;
    uint64_t read_after_rest = 0;
    uint64_t last_write = 0;
    for (const analysis::HeatMap::Cell& cell : job.heat.ranks.at(0)) {
        written += cell.bytes[writing];
        last_write = cell.bytes[writing] != 0 ? cell.column : last_write;
        // Two bins and two columns may blur the rest, each by a 64th of the run.
        if ((cell.column - last_write) * job.heat.column_ns + *job.elapsed / 16 >= 300'000'000)
            read_after_rest += cell.bytes[reading];
    }
    CHECK(written == 100'000);
    CHECK(read_after_rest == 1'000'000);
}

TEST_CASE("a heat map keeps its sum and its order however long it runs") {
    const size_t bin_count = GENERATE(Heat::few_bins, Heat::most_bins);
    std::mt19937_64 random(8);
    struct {
        Heat head{};
        std::array<Traffic, Heat::most_bins> bins{};
    } heat;
    Traffic totals;
    Ticks time = 0;
    Ticks last_write = 0;
    for (int call = 0; call < 20'000; ++call) {
        const Direction direction = call < 10'000 ? writing : reading;
        const Traffic traffic = Traffic::of(operation_of(direction), 1, random() % (uint64_t{1} << 31));
        const Interval span{time, time + (random() >> (32 + random() % 30))};
        time = span.end;
        last_write = direction == writing ? time : last_write;
        add_sums(totals, traffic);
        heat.head.advance(bin_count, traffic, span);
    }
    Traffic until_last_write;
    Traffic from_last_write;
    for (size_t bin = 0; bin < bin_count; ++bin) {
        add_sums(until_last_write, bin <= last_write / heat.head.width ? heat.bins[bin] : Traffic());
        add_sums(from_last_write, bin >= last_write / heat.head.width ? heat.bins[bin] : Traffic());
    }
    CHECK(until_last_write.bytes[writing] == totals.bytes[writing]);
    CHECK(until_last_write.calls[writing] == 10'000);
    CHECK(from_last_write.bytes[reading] == totals.bytes[reading]);
    CHECK(from_last_write.calls[reading] == 10'000);
    CHECK(time / heat.head.width >= bin_count / 2);
}

} // namespace iogauge::test
