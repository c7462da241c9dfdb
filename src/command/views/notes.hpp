// What every report says about the job as a whole.
#pragma once

#include "command/analysis/job.hpp"

#include <ostream>

namespace iogauge::report {

std::string command_line(const analysis::Job& job);
std::string fate_text(analysis::Fate fate, int code);

// Says what was not seen, and how processes ended if not normally. The sentences may contain unprintable bytes from the
// measured program.
std::vector<std::string> notes_on(const analysis::Job& job);
void write_notes(std::ostream& out, const std::vector<std::string>& notes);

} // namespace iogauge::report
