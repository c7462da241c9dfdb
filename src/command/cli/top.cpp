#include "command/cli/option_kinds.hpp"
#include "command/cli/screen.hpp"
#include "command/cli/subcommands.hpp"
#include "command/views/notes.hpp"
#include "command/views/tools/live.hpp"
#include "core/base/proc.hpp"
#include "core/base/text.hpp"
#include "core/recording/store.hpp"

#include <charconv>
#include <cstring>
#include <fmt/format.h>
#include <iostream>
#include <set>
#include <thread>

namespace iogauge::cli {
namespace {

struct TopOptions {
    std::string target; // a directory, or a process id
    double seconds = 1;
};

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using analysis::Job;
using Clock = std::chrono::steady_clock;

// A job that has only just been started has no recording yet.
constexpr auto wait_for_recording = 2s;
constexpr auto retry_interval = 50ms;

fs::path directory_of(const std::string& target) {
    int pid = 0;
    const auto [end, error] = std::from_chars(target.data(), target.data() + target.size(), pid);
    if (error != std::errc{} || *end != '\0' || pid <= 0 || fs::is_directory(target))
        return target;
    const ProcFile maps(pid, "maps");
    if (maps.error() != 0)
        throw std::runtime_error(fmt::format("cannot watch process {}: {}", pid,
                                             std::strerror(maps.error() == ENOENT ? ESRCH : maps.error())));
    std::string_view rest = maps.text();
    if (const auto file = recording::take_mapped_recording(rest))
        return fs::path(*file).parent_path();
    throw std::runtime_error(fmt::format(
        "process {} keeps no recording; start it with `iogauge run`, or watch the directory of `iogauge attach`", pid));
}

// `iogauge run` records in such a directory until it copies the recording to its place. See make_local_directory.
bool is_temporary(const fs::path& directory) {
    const std::string name = directory.filename();
    return (directory.parent_path() == "/dev/shm" || directory.parent_path() == "/tmp") &&
           path_matches("iogauge-??????", name) && std::ranges::count(name, '-') == 1;
}

struct Sample {
    Clock::time_point time;
    Job job;
};

Sample take_sample(const fs::path& directory) {
    // Files are listed and then read, and one may be packed or removed in between.
    for (int attempts = 3;; std::this_thread::sleep_for(retry_interval)) {
        const Clock::time_point start = Clock::now();
        Job job = analysis::load_job(directory, {});
        if (!job.is_empty() && (job.errors.empty() || --attempts == 0))
            return {start + (Clock::now() - start) / 2, std::move(job)};
        if (job.is_empty() && --attempts == 0)
            throw std::runtime_error(job.why_empty());
    }
}

Sample first_sample(const std::string& target) {
    for (const auto deadline = Clock::now() + wait_for_recording;; std::this_thread::sleep_for(retry_interval)) {
        try {
            return take_sample(directory_of(target));
        } catch (const std::runtime_error&) {
            if (Clock::now() > deadline)
                throw;
        }
    }
}

// Returns nothing once the directory has gone, as a node's staging directory does at the job's end.
std::optional<Sample> next_sample(const fs::path& directory) {
    try {
        return take_sample(directory);
    } catch (const std::runtime_error&) {
        std::this_thread::sleep_for(retry_interval);
        if (fs::exists(directory))
            throw;
        return std::nullopt;
    }
}

class Watcher {
public:
    Watcher(Sample first, double seconds)
        : latest_(std::move(first)),
          interval_(std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds))) {}

    // Returns the closing message, if there is one.
    std::string watch() {
        if (Screen::is_possible() && report::may_be_running(latest_.job))
            screen_.emplace();
        while (report::may_be_running(latest_.job)) {
            if (!wait())
                return "";
            std::optional<Sample> next = next_sample(latest_.job.directory);
            if (!next && is_temporary(latest_.job.directory))
                return "the job has ended";
            if (!next)
                return fmt::format("'{}' has gone: the job has ended, or its recording was moved",
                                   latest_.job.directory.string());
            const Sample earlier = std::exchange(latest_, std::move(*next));
            activity_.emplace(earlier.job, latest_.job,
                              std::chrono::duration<double>(latest_.time - earlier.time).count());
            if (!screen_)
                print();
        }
        const Job& job = latest_.job;
        return fmt::format("the job has ended ({}){}", report::fate_text(job.fate, job.code),
                           is_temporary(job.directory) ? "" : "; see: iogauge report " + job.directory.string());
    }

    [[nodiscard]] const std::vector<std::string>& errors() const { return latest_.job.errors; }
    void close() { screen_.reset(); }

private:
    // Returns false if the user quits. A huge job gets longer intervals, so that reading it leaves the machine time.
    bool wait() {
        const Clock::time_point now = Clock::now();
        const Clock::time_point deadline = std::max(latest_.time + interval_, now + 2 * (now - latest_.time));
        if (!screen_) {
            std::this_thread::sleep_until(deadline);
            return true;
        }
        for (;;) {
            screen_->draw(activity_ ? activity_->screen(screen_->height())
                                    : std::vector<std::string>{"iogauge top: measuring the first interval; q quits"});
            if (const auto wakening = screen_->wait_until(deadline); wakening != Screen::Wakening::redraw)
                return wakening == Screen::Wakening::deadline;
        }
    }

    void print() {
        if (activity_ && !(std::cout << activity_->line() << std::endl))
            throw std::runtime_error(fmt::format("cannot write: {}", std::strerror(errno)));
        // A note is recognised by its last characters, since the numbers at its start may change with every interval.
        constexpr size_t key_length = 30;
        for (const std::string& note : report::lasting_notes(latest_.job))
            if (said_.insert(note.substr(analysis::excess(note.size(), key_length))).second)
                complain("note: " + note);
    }

    Sample latest_;
    Clock::duration interval_;
    std::optional<Screen> screen_;
    std::optional<report::Activity> activity_;
    std::set<std::string> said_;
};

int top(const TopOptions& options) {
    Watcher watcher(first_sample(options.target), options.seconds);
    const std::string closing_message = watcher.watch();
    watcher.close();
    for (const std::string& error : watcher.errors())
        complain(error);
    if (!closing_message.empty())
        complain(closing_message);
    return watcher.errors().empty() ? 0 : 1;
}

} // namespace

Subcommand add_top(CLI::App& app) {
    const auto options = std::make_shared<TopOptions>();
    CLI::App* command = app.add_subcommand("top", "Watch a running job: rates, busiest files and current MPI calls");
    command->add_option("JOB", options->target, "Its recording's directory, or the id of one of its processes")
        ->required();
    constexpr uint64_t second = ns_per_second;
    add_value(*command, "--interval", ValueRule{ValueRule::duration, second, second / 100, 1'000'000 * second},
              setter_of(options->seconds), "The time between readings, as in 500ms or 5s");
    return {command, [options] { return top(*options); }};
}

} // namespace iogauge::cli
