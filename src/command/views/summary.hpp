// The summary view, and what every view must say about the job.
#pragma once

#include "command/views/files.hpp"

namespace iogauge::report {

enum class View : uint8_t { summary, files, mpi, sites, regions, findings };

inline constexpr size_t files_in_summary = 5;

std::string command_line(const analysis::Job& job);
std::string fate_text(analysis::Fate fate, int code);

// What was not seen, and how processes ended if not normally. Plain sentences that may hold users' bytes.
std::vector<std::string> notes_on(const analysis::Job& job);
void write_notes(std::ostream& out, const analysis::Job& job);

void write_summary_text(std::ostream& out, const analysis::Job& job, const FilesOptions& options);
// A row for the job, or one for each rank.
void write_summary_table(std::ostream& out, const analysis::Job& job, bool per_rank, Format format);

// The job's facts, then the summary's rows, then the view's own.
void write_json(std::ostream& out, const analysis::Job& job, const FilesOptions& options, View view);

} // namespace iogauge::report
