// Random scripts are played on real files, and the report is held to the reference.
#include "reference.hpp"
#include "support/recorded.hpp"

#include <catch2/catch.hpp>
#include <random>
#include <sstream>
#include <sys/vfs.h>

namespace iogauge::test {
namespace {

constexpr int files = 3;

class Author {
public:
    explicit Author(unsigned seed) : random_(seed) {}

    Simulation write_script(int processes, int threads, int steps_of_each) {
        Simulation simulation;
        for (int process = 1; process <= processes; ++process) {
            for (int index = 0, thread = 0; index < steps_of_each * threads; ++index) {
                thread = below(4) == 0 ? below(threads) : thread;
                Step step = random_step(simulation);
                step.process = process;
                step.thread = thread;
                // Real programs make one transfer many times over.
                const bool is_repeated = (step.op == Op::read || step.op == Op::write) && below(4) == 0;
                for (int times = is_repeated ? 2 + below(6) : 1; times > 0; --times)
                    simulation.add(step);
            }
        }
        return simulation;
    }

private:
    // The standard fixes the engine's numbers, but not those of its distributions.
    int below(int limit) { return static_cast<int>(random_() % limit); }

    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(static_cast<int>(choices.size()))];
    }

    Op random_op(bool is_open) {
        if (!is_open)
            return below(8) == 0 ? one_of({Op::read, Op::write, Op::seek, Op::fstat}) : Op::open;
        if (below(4) != 0)
            return one_of({Op::read, Op::write});
        if (below(100) == 0)
            return one_of({Op::sync, Op::datasync});
        return one_of({Op::close, Op::close, Op::seek, Op::seek, Op::seek, Op::dup, Op::setfl, Op::resize, Op::stat,
                       Op::fstat, Op::map, Op::rename});
    }

    Step random_step(const Simulation& simulation) {
        Step step;
        step.handle = below(handles);
        step.op = random_op(simulation.is_open(step.handle));
        step.file = below(files);
        const int choices = step.op == Op::dup ? handles : files;
        step.other = ((step.op == Op::dup ? step.handle : step.file) + 1 + below(choices - 1)) % choices;
        step.flags = O_RDWR | one_of({O_CREAT, O_CREAT, O_CREAT | O_TRUNC, 0});
        step.flags |= one_of({O_APPEND, 0, 0});
        step.mode = one_of({0600, 0640, 0644});
        step.size = below(3) == 0 ? one_of({0, 1, 100, 101, 1024, 1025, 4096}) : below(60);
        if (below(100) == 0)
            step.size = one_of({10'240, 10'241, 102'400, 102'401});
        if (step.op == Op::seek || below(2) == 0)
            step.offset = below(4) == 0 ? one_of({0, 1, 4096, 8192}) : below(400);
        step.shift = one_of({0, 0, 1, 4, 8});
        step.vectored = below(4) == 0;
        return step;
    }

    std::mt19937 random_;
};

class Played {
public:
    Played(const Simulation& simulation, const Words& options) : log_(simulation.log) {
        const auto& steps = simulation.script;
        write_file(dir_ / "script", {reinterpret_cast<const char*>(steps.data()), steps.size() * sizeof(Step)});
        const Measured measured = measure(dir_, {built("tests/core/model/play_steps"), "script"}, options);
        INFO(measured.err);
        REQUIRE(measured.status == 0);
        merged_ = measured.rows({"--view", "files", "--counters", "--include", "file-*"});
        per_rank_ = measured.rows({"--view", "files", "--counters", "--include", "file-*", "--per-rank"});
        elapsed = std::stod(measured.totals().at("elapsed_seconds"));
        std::istringstream lines(measured.text({"--format", "darshan-text", "--include", "file-*"}));
        for (std::string line; std::getline(lines, line);) {
            std::istringstream cells(line);
            std::string skipped, id, path;
            if (line.starts_with("POSIX") && cells >> skipped >> skipped >> id >> skipped >> skipped >> path)
                ids_[path] = std::stoll(id);
        }
    }

    double elapsed = 0;

    [[nodiscard]] std::vector<CsvRow> ranks_of(int file) const { return rows_of(per_rank_, file); }

    [[nodiscard]] CsvRow merged(int file) const {
        const std::vector<CsvRow> rows = rows_of(merged_, file);
        REQUIRE(rows.size() == 1);
        return rows.front();
    }

    [[nodiscard]] std::set<int64_t> processes_that_used(int file) const {
        std::set<int64_t> processes;
        for (const Logged& call : log_)
            if (call.file == file)
                processes.insert(call.process);
        return processes;
    }

    // The player is rank 0, so the script's process numbers are the ranks.
    Reference check_counters(int file, const CsvRow& row) const {
        std::vector<Logged> calls = log_;
        const int64_t rank = row.contains("rank") ? row.number("rank") : -1;
        std::erase_if(calls,
                      [&](const Logged& call) { return call.file != file || (rank >= 0 && call.process != rank); });
        struct statfs system {};
        REQUIRE(statfs(dir_.path().c_str(), &system) == 0);
        Reference reference(calls, system.f_bsize);

        CAPTURE(file, rank);
        int compared = 0;
        for (const auto& cell : row) {
            const std::string& column = cell.first;
            const auto has = [&](const char* part) { return column.find(part) != std::string::npos; };
            if (!column.starts_with("POSIX_") || has("_F_") || has("_RANK") || has("_TIME_") || has("_MODE") ||
                has("_RENAMED_"))
                continue;
            CAPTURE(column);
            CHECK(row.number(column) == reference.counters[column.substr(column.find('_') + 1)]);
            ++compared;
        }
        CHECK(compared == 69 - 4 - 2 - 2);

        std::set<int64_t> sources;
        for (const int source : reference.renamed_from)
            sources.insert(ids_.at(dir_ / file_name(source)));
        check_among(row.number("POSIX_RENAMED_FROM"), sources);
        check_among(row.number("POSIX_MODE"), {reference.modes.begin(), reference.modes.end()});
        return reference;
    }

private:
    [[nodiscard]] std::vector<CsvRow> rows_of(std::vector<CsvRow> rows, int file) const {
        std::erase_if(rows, [&](const CsvRow& row) { return row.at("path") != dir_ / file_name(file); });
        return rows;
    }

    static void check_among(int64_t value, const std::set<int64_t>& allowed) {
        CAPTURE(value, allowed);
        CHECK((allowed.empty() ? value == 0 : allowed.contains(value)));
    }

    TempDir dir_;
    std::vector<Logged> log_;
    std::vector<CsvRow> merged_;
    std::vector<CsvRow> per_rank_;
    std::map<std::string, int64_t> ids_;
};

double real(const CsvRow& row, const std::string& counter) {
    return std::stod(row.at("POSIX_F_" + counter));
}

double time_of(const CsvRow& row) {
    return real(row, "READ_TIME") + real(row, "WRITE_TIME") + real(row, "META_TIME");
}

double bytes_of(const CsvRow& row) {
    return static_cast<double>(row.number("POSIX_BYTES_READ") + row.number("POSIX_BYTES_WRITTEN"));
}

double variance(const std::vector<CsvRow>& ranks, double (*value)(const CsvRow&)) {
    double sum = 0;
    for (const CsvRow& one : ranks)
        for (const CsvRow& other : ranks)
            sum += std::pow(value(one) - value(other), 2);
    return sum / (2 * std::pow(ranks.size(), 2));
}

Approx to_the_nanosecond(double seconds) {
    return Approx(seconds).epsilon(0).margin(0.5e-9);
}

void check_times(const CsvRow& row, double elapsed) {
    for (const std::string kind : {"OPEN", "READ", "WRITE", "CLOSE"}) {
        CAPTURE(kind);
        const double start = real(row, kind + "_START_TIMESTAMP");
        const double end = real(row, kind + "_END_TIMESTAMP");
        if (kind != "CLOSE")
            CHECK((start > 0) == (row.number("POSIX_" + kind + "S") > 0));
        CHECK((start > 0) == (end > 0));
        CHECK(start <= end);
        CHECK((start == 0 || start >= real(row, "OPEN_START_TIMESTAMP")));
        CHECK(end <= 2 * elapsed);
        if (kind == "READ" || kind == "WRITE") {
            CHECK(real(row, "MAX_" + kind + "_TIME") <= real(row, kind + "_TIME"));
            CHECK(real(row, "MAX_" + kind + "_TIME") <= end - start + 2e-9);
        }
    }
}

void check_reduction(const CsvRow& merged, const std::vector<CsvRow>& ranks) {
    const auto values = [&](const std::string& counter) {
        std::multiset<double> nonzero;
        for (const CsvRow& rank : ranks)
            nonzero.insert(real(rank, counter));
        nonzero.erase(0);
        return nonzero.empty() ? std::multiset{0.0} : nonzero;
    };
    for (const std::string kind : {"OPEN", "READ", "WRITE", "CLOSE"}) {
        CHECK(real(merged, kind + "_START_TIMESTAMP") == *values(kind + "_START_TIMESTAMP").begin());
        CHECK(real(merged, kind + "_END_TIMESTAMP") == *values(kind + "_END_TIMESTAMP").rbegin());
    }
    for (const std::string timer : {"READ_TIME", "WRITE_TIME", "META_TIME"}) {
        const auto times = values(timer);
        CHECK(real(merged, timer) == to_the_nanosecond(std::accumulate(times.begin(), times.end(), 0.0)));
    }
    for (const std::string slowest : {"MAX_READ_TIME", "MAX_WRITE_TIME"}) {
        const std::string size = "POSIX_" + slowest + "_SIZE";
        CHECK(real(merged, slowest) == *values(slowest).rbegin());
        CHECK(std::ranges::any_of(ranks, [&](const CsvRow& rank) {
            return real(rank, slowest) == real(merged, slowest) && rank.at(size) == merged.at(size);
        }));
    }
}

void check_spread(const CsvRow& merged, const std::vector<CsvRow>& ranks) {
    CHECK(real(merged, "VARIANCE_RANK_BYTES") == Approx(variance(ranks, bytes_of)));
    CHECK(real(merged, "VARIANCE_RANK_TIME") == Approx(variance(ranks, time_of)));
    for (const std::string extreme : {"FASTEST_RANK", "SLOWEST_RANK"}) {
        CAPTURE(extreme);
        const int64_t named = merged.number("POSIX_" + extreme);
        const int64_t bytes = merged.number("POSIX_" + extreme + "_BYTES");
        if (ranks.size() == 1) {
            CHECK((named == 0 && bytes == 0 && real(merged, extreme + "_TIME") == 0));
            continue;
        }
        const auto [fastest, slowest] = std::ranges::minmax(ranks, {}, time_of);
        const auto row = std::ranges::find(ranks, named, [](const CsvRow& rank) { return rank.number("rank"); });
        REQUIRE(row != ranks.end());
        CHECK(time_of(*row) == to_the_nanosecond(time_of(extreme == "FASTEST_RANK" ? fastest : slowest)));
        CHECK(real(merged, extreme + "_TIME") == to_the_nanosecond(time_of(*row)));
        CHECK(bytes == bytes_of(*row));
    }
}

} // namespace

TEST_CASE("random calls give the reference's counters", "[property]") {
    const Words source = GENERATE(Words{}, Words{"--trap"});
    const auto [processes, threads, steps] =
        GENERATE(table<int, int, int>({{1, 1, 1500}, {1, 3, 900}, {4, 1, 900}, {3, 3, 600}, {6, 2, 10}}));
    int dropped_sizes = 0;
    int dropped_strides = 0;
    for (unsigned seed = 1; seed <= (source.empty() ? 4 : 1); ++seed) {
        CAPTURE(source, processes, threads, seed);
        const Played played(Author(seed).write_script(processes, threads, steps), source);
        for (int file = 0; file < files; ++file) {
            const std::vector<CsvRow> ranks = played.ranks_of(file);
            std::set<int64_t> reported;
            for (const CsvRow& rank : ranks) {
                CHECK(reported.insert(rank.number("rank")).second);
                played.check_counters(file, rank);
                check_times(rank, played.elapsed);
                check_spread(rank, {rank});
            }
            REQUIRE(reported == played.processes_that_used(file));

            const CsvRow merged = played.merged(file);
            const Reference reference = played.check_counters(file, merged);
            check_reduction(merged, ranks);
            check_spread(merged, ranks);
            dropped_sizes += reference.dropped_sizes;
            dropped_strides += reference.dropped_strides;
        }
    }
    // The long scripts must have filled the tables of 32 values.
    CHECK((dropped_sizes > 0 && dropped_strides > 0) == (steps > 10));
}

TEST_CASE("a value that is fifth everywhere can be first overall", "[property]") {
    const bool in_threads = GENERATE(false, true);
    Simulation simulation;
    for (int worker = 0; worker < 3; ++worker) {
        const int process = in_threads ? 1 : 1 + worker;
        const int thread = in_threads ? worker : 0;
        simulation.add(
            {.process = process, .thread = thread, .handle = worker, .flags = O_RDWR | O_CREAT, .mode = 0600});
        // Each value serves as a size and as the gap before it: four of the worker's own 3 times, then 7 twice.
        int64_t end = 0;
        for (int index = 0; index < 14; ++index) {
            const int64_t value = index < 12 ? 100 * (worker + 1) + index % 4 : 7;
            simulation.add({.op = Op::write,
                            .process = process,
                            .thread = thread,
                            .handle = worker,
                            .size = value,
                            .offset = end + value});
            end += 2 * value;
        }
    }

    const Played played(simulation, {});

    const CsvRow merged = played.merged(0);
    CHECK(merged.number("POSIX_ACCESS1_ACCESS") == 7);
    CHECK(merged.number("POSIX_ACCESS1_COUNT") == 6);
    CHECK(merged.number("POSIX_STRIDE1_STRIDE") == 7);
    CHECK(merged.number("POSIX_STRIDE1_COUNT") == 6);
    played.check_counters(0, merged);
}

} // namespace iogauge::test
