#include "command/launch/fault_watcher.hpp"

#include "core/base/memory_map.hpp"
#include "core/recording/mounts.hpp"

#include <cstring>

namespace iogauge::cli {

FaultWatcher::FaultWatcher(recording::Store& store, std::string own_directory)
    : store_(store), own_directory_(std::move(own_directory) + '/') {
    store_.note(recording::faults_watched);
}

void FaultWatcher::start() {
    thread_ = std::thread([this] { run(); });
}

FaultWatcher::~FaultWatcher() {
    is_ending_ = true;
    if (thread_.joinable())
        thread_.join();
}

void FaultWatcher::run() {
    constexpr int period_ms = 5;
    std::vector<FaultEvent> events;
    for (bool is_last = false; !is_last; samples_.wait(is_last ? 0 : period_ms)) {
        is_last = is_ending_;
        // A later event may follow one that this pass misses, in a buffer that it has already read.
        const Ticks horizon = now();
        const auto horizon_ns = static_cast<uint64_t>(clock_ns(CLOCK_MONOTONIC));
        samples_.take(events);
        std::ranges::stable_sort(events, {}, &FaultEvent::moment_ns);
        const auto later = std::ranges::upper_bound(events, horizon_ns, {}, &FaultEvent::moment_ns);
        std::for_each(events.begin(), later, [&](const FaultEvent& event) { apply(event); });
        events.erase(events.begin(), later);
        store(store_.header().complete_until, horizon);
    }
}

// The kernel reports no unmapping, so a range stays until another mapping takes its place, or until the library takes
// its protection away.
void FaultWatcher::map(Process& process, const FaultEvent& event) const {
    auto& ranges = process.ranges;
    const uint64_t end = event.address + event.size;
    for (const uint64_t boundary : {event.address, end}) {
        auto before = ranges.lower_bound(boundary);
        if (before != ranges.begin() && (--before)->second.end > boundary)
            ranges[boundary] = {std::exchange(before->second.end, boundary), before->second.file};
    }
    ranges.erase(ranges.lower_bound(event.address), ranges.lower_bound(end));
    const std::string_view path = without_deleted_mark(event.path);
    if (event.inode != 0 && is_data_file(path) && !path.starts_with(own_directory_) &&
        !path.substr(path.rfind('/')).starts_with("/libiogauge"))
        ranges[event.address] = {
            end, std::make_shared<File>(File{recording::inode_key(event.device, event.inode),
                                             recording::short_device(event.device), std::string(path)})};
}

recording::PageFaults* FaultWatcher::record_for(const FaultEvent& fault) {
    Process& process = processes_[fault.pid];
    auto range = process.ranges.upper_bound(fault.address);
    if (range == process.ranges.begin() || (--range)->second.end <= fault.address)
        return nullptr;
    const File& file = *range->second.file;
    recording::PageFaults*& record = process.records[file.inode];
    if (record)
        return record;
    record = static_cast<recording::PageFaults*>(
        store_.append(recording::Kind::page_faults, sizeof *record + file.path.size() + 1));
    if (!record) {
        store_.note(recording::faults_lost);
        return nullptr;
    }
    std::memcpy(record + 1, file.path.data(), file.path.size());
    record->inode = file.inode;
    record->device = file.device;
    store(record->pid, fault.pid);
    return record;
}

void FaultWatcher::end_fault(const FaultEvent& event) {
    const auto [start_ns, record] = std::exchange(faults_[event.tid], {});
    if (!record)
        return;
    ++record->faults;
    record->time_ns += event.moment_ns - start_ns;
    record->delay_ns += Interval{std::max(start_ns, delayed_until_ns_), event.moment_ns}.length();
    delayed_until_ns_ = event.moment_ns;
}

void FaultWatcher::apply(const FaultEvent& event) {
    switch (event.kind) {
    case FaultEvent::fault_begins:
        faults_[event.tid] = {event.moment_ns, record_for(event)};
        return;
    case FaultEvent::fault_ends:
        return end_fault(event);
    case FaultEvent::mapped:
        return map(processes_[event.pid], event);
    case FaultEvent::thread_begins:
        if (event.pid == event.parent_pid)
            ++processes_[event.pid].threads;
        else
            processes_[event.pid] = {.ranges = processes_[event.parent_pid].ranges, .records = {}};
        return;
    case FaultEvent::thread_ends:
        faults_.erase(event.tid);
        if (--processes_[event.pid].threads == 0)
            processes_.erase(event.pid);
        return;
    case FaultEvent::executes:
        return processes_[event.pid].ranges.clear();
    case FaultEvent::lost: // The next end may be that of another fault than the one that is known to have begun.
        faults_.clear();
        return store_.note(recording::faults_lost);
    }
}

} // namespace iogauge::cli
