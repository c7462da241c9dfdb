#include "command/load/recorded_faults.hpp"

#include "core/base/text.hpp"

namespace iogauge::analysis {

using recording::Kind;

void RecordedFaults::add_launcher(const recording::ProcessFile& file) {
    if ((file.header.notes & recording::faults_watched) == 0) {
        has_unwatched_launcher_ |= file.header.command_pid != 0;
        return;
    }
    const std::string host(text_of(file.header.host));
    for (const recording::Record& record : file.records_of(Kind::page_faults))
        if (const auto faults = record.as<recording::PageFaults>(); faults.faults != 0)
            entries_[{host, faults.pid}].push_back(
                {delays_.size(), faults, std::string(text_of(record.characters(sizeof faults)))});
    delays_.emplace_back();
}

void RecordedFaults::take(const recording::ProcessFile& file, int rank, bool is_last,
                          const std::function<void(recording::FileData&)>& visit) {
    const auto found = entries_.find({std::string(text_of(file.header.host)), file.header.pid});
    if (found == entries_.end())
        return;
    std::map<uint64_t, std::string_view> names;
    for (const recording::Record& record : file.records_of(Kind::mapped_file))
        names.emplace(record.as<recording::MappedFile>().inode, file.name_of(record.tag.subject));
    std::erase_if(found->second, [&](const Entry& entry) {
        const auto name = names.find(entry.faults.inode);
        if (name == names.end() && !is_last)
            return false;
        recording::FileData data;
        data.path = name != names.end() && !name->second.empty() ? name->second : entry.path;
        data.kind = FileKind::regular;
        data.device = static_cast<uint32_t>(entry.faults.device);
        data.counters.has_layer[IoLayer::mapping] = true;
        data.counters.mappings = {.faults = entry.faults.faults, .fault_time = entry.faults.time_ns};
        visit(data);

        FaultDelay& delay = delays_[entry.launcher];
        delay.time += entry.faults.delay_ns;
        if (entry.faults.delay_ns > delay.costliest_time)
            delay = {delay.time, entry.faults.delay_ns, std::string(data.path), rank,
                     std::string(text_of(file.header.program))};
        return true;
    });
}

void RecordedFaults::finish(Job& job) {
    job.holds.faults = !delays_.empty();
    if (!job.holds.faults)
        job.notes &= ~recording::faults_lost;
    if (job.holds.faults && has_unwatched_launcher_)
        job.notes |= recording::faults_lost;
    if (job.holds.faults)
        job.fault_delay = *std::ranges::max_element(delays_, {}, &FaultDelay::time);
}

} // namespace iogauge::analysis
