// Where a symptom was seen, and its figures in words.
#pragma once

#include "command/analysis/findings/findings.hpp"
#include "command/analysis/findings/symptoms.hpp"

namespace iogauge::analysis {

// Returns a finding that has its process, file and source line, but no time or texts yet.
Finding finding_at(const Job& job, Pattern pattern, const Symptom& symptom, const Lane& lane);
std::string evidence_of(Pattern pattern, const Symptom& symptom, const Lane& lane);
// Such as "3 reads and 1 write". `adjective` ends in a blank.
std::string transfers_text(uint64_t reads, uint64_t writes, std::string_view adjective = {});

} // namespace iogauge::analysis
