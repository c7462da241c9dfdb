// Random jobs and traces must come back from a log as they went in.
#include "command/analysis/file_merger.hpp"
#include "command/formats/darshan/darshan.hpp"
#include "command/formats/darshan/layout.hpp"
#include "command/views/file_counters.hpp"
#include "support/process.hpp"
#include "support/stored_trace.hpp"

#include <catch2/catch.hpp>
#include <fstream>
#include <random>
#include <set>

namespace {

using namespace iogauge;
using namespace iogauge::analysis;
using Random = std::mt19937_64;

constexpr uint64_t job_ns = 1'000'000'000'000;

template <class Sums>
void randomise(Sums& sums, Random& random) {
    for (uint64_t& word : words_of(sums))
        word = random() % 3 == 0 ? 0 : random() % job_ns;
}

recording::FileData random_file(const std::string& path, Random& random) {
    recording::FileData file;
    file.path = path;
    FileCounters& counters = file.counters;
    const uint64_t modules = 1 + random() % 7;
    counters.has_layer[IoLayer::posix] = (modules & 1) != 0;
    counters.has_layer[IoLayer::stdio] = (modules & 2) != 0;
    counters.has_layer[IoLayer::mpiio] = (modules & 4) != 0;
    const auto table = [&] { return std::vector<ValueCount>{{2 + random() % 4, 1 + random() % 9}}; };
    if (counters.has_layer[IoLayer::posix]) {
        randomise(counters.open_seek_stat, random);
        randomise(counters.dup_map_sync_rename, random);
        randomise(counters.transfers, random);
        file.tables[sizes_table] = table();
        file.tables[strides_table] = table();
    }
    if (counters.has_layer[IoLayer::stdio])
        randomise(counters.stream, random);
    if (counters.has_layer[IoLayer::mpiio]) {
        randomise(counters.mpi, random);
        file.tables[mpi_file_sizes_table] = table();
    }
    return file;
}

Job job_of_ranks(int ranks) {
    Job job;
    job.command = {"app", "caf\xe9\n"};
    job.start_realtime_ns = 1'700'000'000'123'456'789;
    job.elapsed = job_ns;
    job.processes.resize(ranks);
    for (int rank = 0; rank < ranks; ++rank)
        job.processes[rank].rank = rank;
    return job;
}

Job random_job(uint64_t seed, const LoadOptions& options) {
    Random random(seed);
    Job job = job_of_ranks(1 + static_cast<int>(random() % 4));
    std::set<std::string> paths{"/a\\x41", "/caf\xc3\xa9"};
    while (paths.size() < 8) {
        std::string path(random() % 60, 0);
        std::generate(path.begin(), path.end(), [&] { return static_cast<char>(1 + random() % 255); });
        paths.insert("/" + path);
    }
    FileMerger files(options);
    for (const ProcessRow& process : job.processes) {
        for (const std::string& path : paths)
            if (random() % 4 != 0)
                files.add({process.rank}, random_file(path, random));
        job.heat.add(process.rank, {random() % job_ns / 2, job_ns / 2}, writing, 1 + random() % job_ns);
    }
    files.finish(job);
    return job;
}

void write_log(const std::string& file, const Job& job, const Trace* trace) {
    std::ofstream out(file, std::ios::binary);
    formats::write_darshan(out, job, trace);
}

std::map<std::string, std::string> counters_of(const Job& job) {
    std::map<std::string, std::string> values;
    for (const FileRow& row : job.files) {
        const report::FileCounterCells cells(row, true);
        for (const Family family : report::darshan_modules) {
            for (const Event& counter : events_of(family)) {
                const report::Cell cell = cells[counter];
                // A variance passes through seconds, which may change its last bit.
                const auto* variance = std::get_if<double>(&cell.value);
                values[row.path + ' ' + std::to_string(row.rank) + ' ' + counter.name] =
                    variance ? std::to_string(static_cast<float>(*variance)) : report::plain_text(cell);
            }
        }
    }
    return values;
}

std::map<int, uint64_t> heat_by_rank(const Job& job) {
    std::map<int, uint64_t> sums;
    for (const auto& [rank, cells] : job.heat.ranks)
        for (const HeatMap::Cell& cell : cells)
            sums[rank] += cell.bytes[writing];
    return sums;
}

using Call = std::tuple<int, std::string, IoLayer, IoOperation, std::optional<uint64_t>, uint64_t, uint64_t, uint64_t>;

// Also checks the rules of an event stream.
std::multiset<Call> calls_of(const Trace& trace) {
    std::multiset<Call> calls;
    for (size_t location = 0; location < trace.locations.size(); ++location) {
        std::vector<uint32_t> open;
        uint64_t time = 0;
        for (const auto events = trace.events_of(location); const TraceEvent* event = events->next();) {
            REQUIRE(event->time >= std::exchange(time, event->time));
            if (!event->io) {
                open.push_back(event->state);
                continue;
            }
            REQUIRE((!open.empty() && open.back() == event->state));
            open.pop_back();
            const IoDetail& io = *event->io;
            calls.emplace(trace.processes[trace.locations[location].process].rank, trace.files.at(io.file), io.layer,
                          io.operation, io.offset, io.bytes, io.time.start, io.time.end);
        }
        REQUIRE(open.empty());
    }
    return calls;
}

void add_random_thread(StoredTrace& trace, Location location, Random& random) {
    trace.locations.push_back(location);
    std::vector<TraceEvent>& events = trace.events.emplace_back();
    for (uint64_t time = 0; events.size() < 8;) {
        const uint64_t start = time + random() % 5;
        time = start + random() % 50;
        events.push_back({.kind = TraceEvent::Kind::enter, .time = start, .state = 0});
        events.push_back({.kind = TraceEvent::Kind::leave, .time = time, .state = 0});
        events.back().io = {.operation = random() % 2 == 0 ? IoOperation::read : IoOperation::write,
                            .layer = random() % 3 == 0 ? IoLayer::mpiio : IoLayer::posix,
                            .file = static_cast<uint32_t>(random() % trace.files.size()),
                            .offset = random() % 8 == 0 ? std::nullopt : std::optional(random() >> 1),
                            .bytes = random() >> 24,
                            .time = {start, time}};
    }
}

} // namespace

TEST_CASE("a job's counters survive a log") {
    const uint64_t seed = GENERATE(range(1, 26));
    CAPTURE(seed);
    const test::TempDir dir;
    write_log(dir / "log", random_job(seed, formats::for_darshan()), nullptr);

    const Job read = formats::read_darshan(dir / "log", {.details = true, .heat = true});

    const Job expected = random_job(seed, {.details = true});
    const auto values = counters_of(read);
    const auto expected_values = counters_of(expected);
    REQUIRE(values.size() == expected_values.size());
    const auto [value, expected_value] = std::mismatch(values.begin(), values.end(), expected_values.begin());
    if (value != values.end())
        FAIL(value->first << " is " << value->second << ", not " << expected_value->second);
    CHECK(read.command == expected.command);
    CHECK(read.start_realtime_ns == expected.start_realtime_ns);
    CHECK(read.elapsed == expected.elapsed);
    CHECK(read.processes.size() == expected.processes.size());
    CHECK(heat_by_rank(read) == heat_by_rank(expected));
}

TEST_CASE("the overlapping calls of threads survive a log, and nest") {
    Random random(GENERATE(range(1, 11)));
    StoredTrace trace;
    trace.files = {"/a", "/b\xff", "/c"};
    trace.processes = {{.rank = 0}, {.rank = 2}, {.rank = 2}};
    // The last has more than there are lines for.
    for (const auto& [process, threads] : {std::pair{0U, 1U}, {1U, 3U}, {2U, 400U}})
        for (uint32_t thread = 0; thread < threads; ++thread)
            add_random_thread(trace, {process, thread}, random);
    const test::TempDir dir;
    write_log(dir / "log", job_of_ranks(3), &trace);

    const auto read = formats::read_darshan_trace(dir / "log");

    REQUIRE(read);
    CHECK((calls_of(*read) == calls_of(trace)));
}

TEST_CASE("record ids are Darshan's") {
    using formats::darshan::id_of;
    CHECK(id_of("") == 10211412111675192767U);
    CHECK(id_of("/data/\xc3\xa9") == 9884260688182529812U);
    CHECK(id_of("/data/run01/output.dat1") == 14741898830280257686U);
    CHECK(id_of("/data/run01/output.dat12") == 17507127632275871346U);
    CHECK(id_of("/data/run01/checkpoints/step-000100/rank-0007.h5x") == 6199911608028736377U);
}
