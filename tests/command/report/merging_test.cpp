// Reports of synthetic jobs, whose times are exact and whose ranks cost nothing to run.
#include "core/model/event.hpp"
#include "core/recording/store.hpp"
#include "support/mpi_jobs.hpp"

#include <catch2/catch.hpp>
#include <chrono>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace iogauge::test {
namespace {

using Catch::Contains;
using nlohmann::json;
using recording::Kind;

constexpr double ns_per_tick = 0.5;
constexpr Ticks second = 2'000'000'000;
constexpr Ticks millisecond = second / 1000;

// Each is on a host of its own, with its own cycle counter and the same process id. Its file is done when it is gone.
class Rank {
public:
    Rank(const TempDir& dir, int rank, int ranks, Ticks lifetime, int64_t seconds_late = 0)
        : path_(dir / fmt::format("{}.iog", rank)), origin_((rank + 1) * 1000 * second) {
        if (store_.create_as(path_, {.pid = 100, .place = {rank, ranks}, .program = "solver"}) != 0)
            throw std::runtime_error("cannot create " + path_);
        recording::Header& header = store_.header();
        *fmt::format_to(header.host, "node-{}", rank) = '\0';
        header.start_realtime_ns = (1'000'000'000 + seconds_late) * ns_per_second;
        header.start_ticks = origin_;
        header.end_ticks = origin_ + lifetime;
        header.ending = recording::Ending::exited;
    }

    ~Rank() {
        recording::Header& header = store_.header();
        header.ns_per_tick = ns_per_tick;
        const uint64_t used = header.extent = header.used;
        store_.close();
        std::error_code ignored;
        fs::resize_file(path_, used, ignored);
    }
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;

    template <class T>
    T& add(Kind kind, uint32_t subject = 0) {
        T* record = store_.append<T>(kind, 0, subject);
        if (!record)
            throw std::runtime_error("no room in " + path_);
        return *record;
    }

    [[nodiscard]] Interval between(Ticks start, Ticks end) const { return {origin_ + start, origin_ + end}; }
    [[nodiscard]] Totals& totals() const { return store_.shared_totals(); }

    void ran_mpi(Ticks from, Ticks to, uint64_t flags = MpiProcess::initialised | MpiProcess::finalised) {
        add<MpiProcess>(Kind::mpi_process) = {flags, store_.header().rank, store_.header().ranks, between(from, to)};
    }

    void called(std::string_view name, const MpiCalls& calls) {
        const auto functions = mpi_functions();
        const auto found = std::ranges::find_if(functions, [&](const MpiFunction& one) { return one.name == name; });
        add<MpiCalls>(Kind::mpi_calls, found - functions.begin()) = calls;
    }

    // Returns the file's number.
    uint32_t name_file(const std::string& path) {
        struct Named {
            recording::NameRecord name;
            std::array<char, 24> path;
        };
        auto& named = add<Named>(Kind::name, ++files_);
        named.name.kind = FileKind::regular;
        path.copy(named.path.data(), named.path.size() - 1);
        return files_;
    }

private:
    std::string path_;
    Ticks origin_;
    uint32_t files_ = 0;
    recording::Store store_;
};

// Ten seconds lie between Init and Finalize, and the ranks spend 2, 4 and 6 of them in MPI.
void write_unbalanced_rank(const TempDir& dir, int number) {
    Rank rank(dir, number, 3, 13 * second);
    const uint64_t share = number + 1;
    rank.ran_mpi(2 * second, 12 * second);
    rank.called("MPI_Init", {1, second});
    rank.called("MPI_Finalize", {1, second / 2});
    rank.called("MPI_Sendrecv", {share * share, share * second, {1000 - 100 * share, 100 * share}});
    rank.called(number == 2 ? "MPI_File_write" : "MPI_Barrier", {6, share * second});
    rank.totals().direct[reading] = {.calls = 1, .time = second / 4};
    if (number == 2) {
        rank.totals().direct[writing] = {.calls = 6, .time = 2 * second};
        rank.totals().time_inside_mpi = 2 * second;
    }
    rank.add<MpiPeer>(Kind::mpi_peer, (number + 1) % 3) = {share * share, 100 * share};
    rank.add<MpiThread>(Kind::mpi_thread).message_sizes[number == 2 ? 9 : 0] = share * share;
}

json mpi_view(const TempDir& dir) {
    return json::parse(Recorded(dir.path()).text({"--view", "mpi", "--format", "json"}));
}

std::vector<double> column(const json& table, const std::string& name) {
    std::vector<double> values;
    for (const json& row : table)
        values.push_back(row.at(name));
    return values;
}

// The minimum, mean and maximum.
void check_range(const CsvRow& row, const std::string& name, const std::vector<double>& expected) {
    CAPTURE(row.at("function"), name);
    const auto cell = [&](const char* suffix) { return std::stod(row.at(name + suffix)); };
    CHECK_THAT((std::vector{cell("_min"), cell("_mean"), cell("_max")}), Catch::Approx(expected));
}

TEST_CASE("the MPI view follows from the ranks' counters by arithmetic", "[merging]") {
    const TempDir dir;
    for (const int rank : {0, 1, 2})
        write_unbalanced_rank(dir, rank);
    const Recorded recorded(dir.path());
    const json view = mpi_view(dir);
    const std::string text = recorded.text({"--view", "mpi"});

    const CsvRow exchange = function_row(recorded, "MPI_Sendrecv");
    CHECK(exchange.number("calls") == 14);
    CHECK(std::stod(exchange.at("seconds")) == 6);
    check_range(exchange, "calls", {1, 14.0 / 3, 9});
    check_range(exchange, "bytes_sent", {100, 200, 300});
    check_range(exchange, "bytes_received", {700, 800, 900});
    check_range(exchange, "seconds", {1, 2, 3});
    // A rank that never made the call counts as 0.
    check_range(function_row(recorded, "MPI_Barrier"), "seconds", {0, 1, 2});
    check_range(function_row(recorded, "MPI_File_write"), "calls", {0, 2, 6});
    CHECK(view["functions"][0]["function"] == "MPI_Sendrecv");

    // The writes beneath MPI_File_write count once.
    CHECK(column(view["ranks"], "elapsed_seconds") == std::vector<double>{13, 13, 13});
    CHECK(column(view["ranks"], "mpi_seconds") == std::vector{3.5, 5.5, 4.5});
    CHECK(column(view["ranks"], "io_seconds") == std::vector{0.25, 0.25, 3.25});
    CHECK(column(view["ranks"], "compute_seconds") == std::vector{9.25, 7.25, 5.25});

    // Useful times are 8, 6 and 4 seconds.
    CHECK(column(view["efficiencies"], "load_balance").at(0) == Approx(6.0 / 8));
    CHECK(column(view["efficiencies"], "communication").at(0) == Approx(8.0 / 10));
    CHECK(column(view["efficiencies"], "parallel").at(0) == Approx(6.0 / 10));
    CHECK_THAT(text, Contains("parallel 0.60 = load balance 0.75 x communication 0.80"));

    CHECK(column(view["message_sizes"], "messages") == std::vector<double>{5, 0, 0, 0, 0, 0, 0, 0, 0, 9});
    CHECK(view["message_sizes"][0]["up_to_bytes"] == 100);
    CHECK_THAT(text, Contains("5  up to 100 B") && Contains("9  over 1"));
    CHECK(messages_in(recorded) == Messages{{0, 1, 1, 100}, {1, 2, 4, 200}, {2, 0, 9, 300}});
}

TEST_CASE("efficiencies are not worked out from some of the ranks", "[merging]") {
    const TempDir dir;
    write_unbalanced_rank(dir, 0);
    write_unbalanced_rank(dir, 1);
    SECTION("one left no data") {
        CHECK_THAT(mpi_report(dir.path()), Contains("rank 2 left no data"));
    }
    SECTION("one did not finalise") {
        Rank(dir, 2, 3, second).ran_mpi(0, second, MpiProcess::initialised);
    }
    SECTION("one called MPI from two threads") {
        Rank rank(dir, 2, 3, second);
        rank.ran_mpi(0, second);
        rank.add<MpiThread>(Kind::mpi_thread);
        rank.add<MpiThread>(Kind::mpi_thread);
    }
    SECTION("of one, only the script that started it was recorded") {
        const Rank script(dir, 2, 3, second);
    }
    CHECK(mpi_view(dir)["efficiencies"].empty());
    CHECK_THAT(mpi_report(dir.path()), Contains("POP efficiencies: unknown"));
}

TEST_CASE("a rank that ended inside a call keeps its times, but its compute time is unknown", "[merging]") {
    const TempDir dir;
    {
        Rank rank(dir, 0, 1, 10 * second);
        rank.ran_mpi(0, 0, MpiProcess::initialised);
        rank.called("MPI_Barrier", {2, 3 * second});
        rank.add<MpiThread>(Kind::mpi_thread).current_function = 1;
    }
    const json rank = mpi_view(dir)["ranks"].at(0);
    CHECK(rank["elapsed_seconds"] == 10.0);
    CHECK(rank["mpi_seconds"] == 3.0);
    CHECK(rank["compute_seconds"].is_null());
}

TEST_CASE("a shared file's MPI-IO counters are reduced as Darshan does", "[merging]") {
    struct Writer {
        uint64_t calls;
        uint64_t size;
        uint64_t seconds_a_call;
    };
    constexpr Writer writers[] = {{2, 100, 2}, {1, 2000, 7}, {8, 100, 0}};
    const TempDir dir;
    for (const int number : {0, 1, 2}) {
        const auto [calls, size, seconds] = writers[number];
        Rank rank(dir, number, 3, 20 * second, 2 - number);
        const uint32_t file = rank.name_file("/scratch/shared");
        auto& counters = rank.add<MpiFileCounters>(Kind::mpi, file);
        counters.collective_opens = counters.views = 1;
        counters.mode = 9;
        counters.meta_time = second;
        counters.opening = rank.between(second, 2 * second);
        counters.closing = rank.between(15 * second, 16 * second);
        auto& writes = counters.transfers[writing];
        writes.calls[mpiio::collective] = writes.sizes[size == 100 ? 0 : 2] = calls;
        writes.bytes = calls * size;
        writes.time = calls * seconds * second;
        writes.slowest_time = seconds * second;
        writes.slowest_size = size;
        writes.span = rank.between(3 * second, 3 * second + writes.time);
        rank.add<ValueCount>(Kind::mpi_file_sizes, file) = {size + 1, calls};
    }

    // The ranks took 5, 8 and 1 seconds for 200, 2000 and 800 bytes, and started 2, 1 and 0 seconds into the job.
    const std::map<std::string, double> expected{
        {"COLL_OPENS", 3},
        {"VIEWS", 3},
        {"MODE", 9},
        {"COLL_WRITES", 11},
        {"BYTES_WRITTEN", 3000},
        {"SIZE_WRITE_AGG_0_100", 10},
        {"SIZE_WRITE_AGG_1K_10K", 1},
        {"ACCESS1_ACCESS", 100},
        {"ACCESS1_COUNT", 10},
        {"ACCESS2_ACCESS", 2000},
        {"ACCESS2_COUNT", 1},
        {"MAX_WRITE_TIME_SIZE", 2000},
        {"F_MAX_WRITE_TIME", 7},
        {"F_WRITE_TIME", 11},
        {"F_META_TIME", 3},
        {"F_OPEN_START_TIMESTAMP", 1},
        {"F_OPEN_END_TIMESTAMP", 4},
        {"F_READ_START_TIMESTAMP", 0},
        {"F_WRITE_START_TIMESTAMP", 3},
        {"F_WRITE_END_TIMESTAMP", 11},
        {"F_CLOSE_START_TIMESTAMP", 15},
        {"F_CLOSE_END_TIMESTAMP", 18},
        {"FASTEST_RANK", 2},
        {"FASTEST_RANK_BYTES", 800},
        {"F_FASTEST_RANK_TIME", 1},
        {"SLOWEST_RANK", 1},
        {"SLOWEST_RANK_BYTES", 2000},
        {"F_SLOWEST_RANK_TIME", 8},
        {"F_VARIANCE_RANK_TIME", (25 + 64 + 1) / 3.0 - (14.0 / 3) * (14.0 / 3)},
        {"F_VARIANCE_RANK_BYTES", (800 * 800 + 1000 * 1000 + 200 * 200) / 3.0},
    };
    const Recorded recorded(dir.path());
    const CsvRow row = recorded.file("/scratch/shared");
    for (const auto& counter : expected) {
        CAPTURE(counter.first);
        CHECK(std::stod(row.at("MPIIO_" + counter.first)) == Approx(counter.second));
    }
    CHECK_THAT(recorded.text({"--view", "files", "--format", "darshan-text"}),
               Contains("\nMPI-IO\t-1\t") && !Contains("\nMPI-IO\t0\t"));
}

// Rank r writes r + 1 bytes to each of its files, and sends as many to the next rank.
void write_job(const TempDir& dir, int ranks, int files, bool shared_names) {
    for (int number = 0; number < ranks; ++number) {
        Rank rank(dir, number, ranks, 10 * second);
        const uint64_t size = number + 1;
        rank.ran_mpi(second, 9 * second);
        rank.called("MPI_Send", {1, 2 * second, {0, size}});
        rank.add<MpiPeer>(Kind::mpi_peer, size % ranks) = {1, size};
        for (int index = 0; index < files; ++index) {
            const uint32_t file = rank.name_file(fmt::format("/scratch/{}/{}", shared_names ? 0 : number, index));
            auto& counters = rank.add<OpenSeekStat>(Kind::open_seek_stat, file);
            counters.opens = 1;
            counters.opening = rank.between(second, 2 * second);
            auto& writes = rank.add<Transfers>(Kind::write_transfers, file);
            writes = {.bytes = size, .time = millisecond, .span = rank.between(2 * second, 3 * second)};
            writes.sizes[size_bucket(size)] = 1;
            rank.add<ValueCount>(Kind::sizes, file) = {size + 1, 1};
            rank.totals().opens.calls += 1;
            add_sums(rank.totals().direct[writing], Flow{.calls = 1, .bytes = size, .time = millisecond});
        }
    }
}

TEST_CASE("a large job shows a progress bar on a terminal, and not on a pipe", "[merging]") {
    const TempDir dir;
    write_job(dir, 600, 1, true);
    const Words report = iogauge({"report", dir.path()});
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE((terminal >= 0 && unlockpt(terminal) == 0));

    Running running(Words{"sh", "-c", R"(exec "$@" 2>"$0")", ptsname(terminal)} + report);
    std::string shown;
    for (char letter = 0; read(terminal, &letter, 1) == 1;)
        shown += letter;
    close(terminal);

    CHECK_THAT(shown, Contains("\r[" + std::string(20, '#') + std::string(20, ' ') + "] 300 of 600 files"));
    CHECK_THAT(shown, Catch::EndsWith("  \r"));
    CHECK(run(Words{"sh", "-c", R"("$@" 2>&1 | cat)", "sh"} + report).out == running.finish().out);
}

// The report's output after `filter`. Its cost is printed for the log.
std::string report_in_a_gibibyte(const TempDir& dir, const Words& options, const std::string& filter = "") {
    const auto start = std::chrono::steady_clock::now();
    const Finished report = run(Words{"bash", "-o", "pipefail", "-c", "\"$@\" " + filter, "bash"} +
                                iogauge({"report", dir.path()}) + options);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print("{:7.2f} s {:5} MiB  {}\n", elapsed.count(), report.peak_kib / 1024, fmt::join(options, " "));
    CAPTURE(options, report.err);
    CHECK(report.status == 0);
    CHECK(report.peak_kib < 1024L * 1024);
    return report.out;
}

TEST_CASE("ten thousand ranks with a hundred files each are reported exactly, within 1 GiB", "[scale][full]") {
    const int ranks = GENERATE(1000, 10'000);
    const bool shared_names = GENERATE(true, false);
    CAPTURE(ranks, shared_names);
    fmt::print("{} ranks, {} names\n", ranks, shared_names ? "shared" : "distinct");
    constexpr int files = 100;
    const TempDir dir;
    write_job(dir, ranks, files, shared_names);
    const int64_t sizes = int64_t{ranks} * (ranks + 1) / 2;

    CHECK_THAT(report_in_a_gibibyte(dir, {"--view", "summary"}),
               Contains("parallel 0.75 = load balance 1.00 x communication 0.75"));
    const CsvRow totals = parse_csv(report_in_a_gibibyte(dir, {"--format", "csv"})).at(0);
    CHECK(totals.number("processes") == ranks);
    CHECK(totals.number("writes") == int64_t{ranks} * files);
    CHECK(totals.number("bytes_written") == sizes * files);

    const CsvRow sends = parse_csv(report_in_a_gibibyte(dir, {"--view", "mpi", "--format", "csv"})).at(0);
    CHECK(sends.number("calls") == ranks);
    CHECK(sends.number("bytes_sent") == sizes);
    check_range(sends, "bytes_sent", {1, (ranks + 1) / 2.0, ranks * 1.0});

    CHECK(report_in_a_gibibyte(dir, {"--view", "files", "--format", "csv"},
                               R"(| awk -F, 'NR > 1 { bytes += $3 } END { printf "%d %.0f", NR - 1, bytes }')") ==
          fmt::format("{} {}", shared_names ? files : ranks * files, sizes * files));

    // The whole text is gigabytes long, so the sum is checked for one file of each rank.
    const Words darshan{"--view", "files", "--format", "darshan-text"};
    report_in_a_gibibyte(dir, darshan + Words{"-o", "/dev/null"});
    CHECK(report_in_a_gibibyte(dir, darshan + Words{"--include", "/scratch/*/7"},
                               R"(| awk '$4 == "POSIX_BYTES_WRITTEN" { sum += $5 } END { printf "%.0f", sum }')") ==
          std::to_string(sizes));
}

} // namespace
} // namespace iogauge::test
