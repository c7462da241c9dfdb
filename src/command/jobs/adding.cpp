// Adds recordings, logs and other databases to the database.
#include "command/analysis/escape.hpp"
#include "command/cluster/workers.hpp"
#include "command/jobs/database.hpp"
#include "command/jobs/inputs.hpp"
#include "command/jobs/jobs.hpp"
#include "command/load/stored.hpp"
#include "command/output/complain.hpp"
#include "command/output/text.hpp"
#include "core/base/clock.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pwd.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

namespace iogauge::jobs {
namespace {

namespace fs = std::filesystem;

size_t usable_processors() {
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : sysconf(_SC_NPROCESSORS_ONLN);
}

// This runs in a worker. The owner need not be able to reach the input from above.
int write_summary(const Input& input) {
    const fs::path path = input.path;
    fs::current_path(input.is_directory ? path : path.parent_path());
    // The files' own group may be that of the staff, who can read every user's recordings.
    constexpr gid_t no_group = 65534;
    if (geteuid() == 0)
        cluster::become(input.owner, no_group);
    if (input.is_directory)
        for (const fs::path& file : fs::directory_iterator("."))
            if (recording::is_recording_file(file) && fs::is_symlink(file))
                throw recording::BadRecording(file, "it is a link");
    // A small compressed file can unpack to any size.
    std::error_code ignored;
    const rlim_t largest_file = fs::space(fs::temp_directory_path(ignored), ignored).available / 4;
    const rlimit limit{largest_file, largest_file};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::cout << summarise(input.is_directory ? "." : path.filename());
    return 0;
}

class Adder {
public:
    Adder(Database& database, const Addition& addition) : database_(database), addition_(addition) {}

    void add_jobs(std::vector<Input> inputs) {
        database_.in_transaction([&] {
            known_ += std::erase_if(
                inputs, [&](const Input& input) { return database_.has_input(input.fingerprint, addition_.details); });
        });
        getpwuid(0); // The workers then need not each load the modules that find users' names.
        cluster::run_in_workers(
            inputs.size(), addition_.at_once != 0 ? addition_.at_once : usable_processors(), addition_.seconds_each,
            [&](size_t index) { return write_summary(inputs[index]); },
            [&](size_t index, const cluster::WorkResult& result) { take(inputs[index], result); });
        store_waiting();
    }

    // It is added whole or not at all.
    void merge(const fs::path& file) {
        const auto before = std::tuple(added_, replaced_, known_);
        try {
            with_database(file, Database::read,
                          [&](Database& other) { database_.in_transaction([&] { copy(other); }); });
        } catch (const std::exception& error) {
            std::tie(added_, replaced_, known_) = before;
            fail(error.what());
        }
    }

    void fail(const std::string& message) {
        cli::complain(message);
        ++failed_;
    }

    // Returns false if anything has failed.
    [[nodiscard]] bool conclude() const {
        std::cout << fmt::format("{} added, {} updated, {} already there, {}\n", report::counted(added_, "job"),
                                 report::human_count(replaced_), report::human_count(known_),
                                 report::counted(failed_, "error"));
        return failed_ == 0;
    }

private:
    struct Waiting {
        Summary summary;
        std::optional<int64_t> fingerprint;
    };

    void put(const Summary& summary) {
        const Database::Effect effect = database_.put(summary, addition_.details);
        ++(effect == Database::Effect::added ? added_ : effect == Database::Effect::replaced ? replaced_ : known_);
    }

    void copy(Database& other) {
        other.for_each_summary([&](const Summary& summary) { put(summary); });
        for (SQLite::Statement& inputs = other.statement("SELECT fingerprint, details FROM inputs");
             inputs.executeStep();)
            database_.add_input(inputs.getColumn(0).getInt64(), addition_.details && inputs.getColumn(1).getInt() != 0);
    }

    void take(const Input& input, const cluster::WorkResult& result) {
        Summary summary = Summary::parse(result.output, nullptr, false);
        if (!result.failure.empty() || !summary.is_object())
            return fail(
                fmt::format("{}: {}", input.path, result.failure.empty() ? "it gave no summary" : result.failure));
        for (const Summary& error : summary["errors"])
            fail(fmt::format("{}: {}", input.path, error.get<std::string>()));
        summary["jobs"][0].update({{"source", fingerprint_of(input.path)}, {"path", as_utf8(input.path)}});
        // What is not final is read again next time.
        const bool is_final = summary["errors"].empty() && summary["is_running"] == false;
        waiting_.push_back({std::move(summary), is_final ? std::optional(input.fingerprint) : std::nullopt});
        if (clock_ns(CLOCK_MONOTONIC) - stored_ns_ > ns_per_second)
            store_waiting();
    }

    void store_waiting() {
        database_.in_transaction([&] {
            for (const Waiting& job : std::exchange(waiting_, {})) {
                put(job.summary);
                if (job.fingerprint)
                    database_.add_input(*job.fingerprint, addition_.details);
            }
        });
        stored_ns_ = clock_ns(CLOCK_MONOTONIC);
    }

    Database& database_;
    const Addition& addition_;
    std::vector<Waiting> waiting_;
    int64_t stored_ns_ = clock_ns(CLOCK_MONOTONIC);
    size_t added_ = 0;
    size_t replaced_ = 0;
    size_t known_ = 0;
    size_t failed_ = 0;
};

} // namespace

bool add(const fs::path& file, const Addition& addition) {
    // This comes first, because closing a file gives up this process's locks on it.
    Inputs inputs = find_inputs(addition.inputs);
    bool succeeded = false;
    with_database(file, Database::write, [&](Database& database) {
        Adder adder(database, addition);
        for (const std::string& error : inputs.errors)
            adder.fail(error);
        for (const fs::path& other : inputs.databases)
            if (!fs::equivalent(other, file))
                adder.merge(other);
        adder.add_jobs(std::move(inputs.jobs));
        succeeded = adder.conclude();
    });
    return succeeded;
}

} // namespace iogauge::jobs
