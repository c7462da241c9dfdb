#include "command/analysis/findings/rules.hpp"

namespace iogauge::analysis {

uint64_t Inquiry::within_run(uint64_t time, const Lane& lane) const {
    const uint64_t all = lane.own_io_time();
    return std::min(all > run ? scaled(time, ratio(run, all)) : time, run);
}

const SharedFile* Inquiry::shared_file(std::string_view path) const {
    const auto file = std::ranges::find(symptoms.shared_files, path, &SharedFile::path);
    return file == symptoms.shared_files.end() ? nullptr : &*file;
}

Finding& Inquiry::raise(const Lane& lane, const Symptom& symptom, uint64_t time) {
    Sighting sighting{&lane, Pattern::plain_transfers, {}, symptom};
    for (const auto& [key, own] : lane.symptoms)
        if (own.costliest.path == symptom.costliest.path)
            sighting.program = key.second;
    Finding& finding = findings.emplace_back(finding_at(job, sighting));
    finding.time = time;
    finding.files = 1;
    finding.claim = Finding::Claim::rough_saving;
    return finding;
}

uint64_t least_over_ranks(const Symptoms& symptoms, const std::function<uint64_t(const Lane&)>& time_of) {
    const auto calls_of = [](const Lane& lane) {
        return lane.total(Pattern::small_collectives).seen.calls + lane.total(Pattern::plain_collectives).seen.calls;
    };
    uint64_t most_calls = 0;
    for (const Lane& lane : symptoms.lanes)
        most_calls = std::max(most_calls, calls_of(lane));
    uint64_t least = UINT64_MAX;
    for (const Lane& lane : symptoms.lanes)
        if (const uint64_t calls = calls_of(lane); calls != 0 && calls >= most_calls / 2)
            least = std::min(least, time_of(lane));
    // In a Darshan log, only the slowest rank on a shared file may have a lane.
    return calls_of(symptoms.of_other_ranks) == 0 ? least : std::min(least, time_of(symptoms.of_other_ranks));
}

} // namespace iogauge::analysis
