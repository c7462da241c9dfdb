// Where a symptom was seen, and its figures in words.
#pragma once

#include "command/analysis/findings/findings.hpp"
#include "command/analysis/findings/symptoms.hpp"
#include "command/analysis/human.hpp"

namespace iogauge::analysis {

// One symptom among a job's.
struct Sighting {
    const Lane* lane = nullptr;
    Pattern pattern = Pattern::plain_transfers;
    std::string program = {};
    Symptom symptom = {};
};

// The call site to blame, or null.
const CallSiteRow* site_of(const Job& job, const Sighting& sighting);
// Returns a finding that has its process, file and source line, but no time or texts yet.
Finding finding_at(const Job& job, const Sighting& sighting);

std::string evidence_of(const Sighting& sighting);
// Such as "3 reads and 1 write". `adjective` ends in a blank.
std::string transfers_text(const Seen& seen, std::string_view adjective = {});

} // namespace iogauge::analysis
