#include "library/control/watched_faults.hpp"

#include "core/base/text.hpp"
#include "core/recording/faults.hpp"
#include "core/recording/pending.hpp"
#include "core/recording/walk.hpp"
#include "library/control/event_set.hpp"

#include <new>

namespace iogauge::control {
namespace {

std::optional<MappingCounters> sum_faults(recording::Store& launcher, const char* glob) {
    const recording::Header& header = launcher.header();
    const recording::Header& own = runtime::monitor.process.store.header();
    if ((load(header.notes) & recording::faults_watched) == 0 || header.pid_namespace != own.pid_namespace ||
        text_of(header.host) != text_of(own.host) || !recording::await_completion(header) ||
        load(header.ending) != recording::Ending::unknown)
        return std::nullopt;
    uint64_t faults = 0;
    uint64_t time_ns = 0;
    uint64_t offset = sizeof header;
    const bool is_whole = walk(launcher, offset, [&](const recording::Record& record) {
        if (record.tag.kind() != recording::Kind::page_faults)
            return true;
        const auto found = record.as<recording::PageFaults>();
        if (found.pid == own.pid && (glob[0] == '\0' || path_matches(glob, text_of(record.characters(sizeof found))))) {
            faults += found.faults;
            time_ns += found.time_ns;
        }
        return true;
    });
    if (!is_whole || ((load(header.notes) | load(own.notes)) & recording::faults_lost) != 0)
        return std::nullopt;
    return MappingCounters{.faults = faults,
                           .fault_time = static_cast<Ticks>(static_cast<double>(time_ns) / own_ns_per_tick())};
}

} // namespace

std::optional<MappingCounters> watched_faults(const char* glob) {
    // A Store is too large for a signal handler's stack.
    MappedVector<recording::Store> launcher;
    const char* path = runtime::monitor.settings.spill;
    if (!path || !launcher.grow_to(1) || (new (&launcher[0]) recording::Store)->observe(path) != 0)
        return std::nullopt;
    const auto sums = sum_faults(launcher[0], glob);
    launcher[0].close();
    return sums;
}

} // namespace iogauge::control
