// Builds the names and texts that OTF2 and Perfetto traces share. All results are printable UTF-8.
#pragma once

#include "command/analysis/trace/trace.hpp"

namespace iogauge::formats {

// Invalid bytes and control characters become \xNN.
std::string printable(std::string_view bytes);

std::string process_name(const analysis::TraceProcess& process);
std::string thread_name(const analysis::Location& location);
std::string error_text(const analysis::IoDetail& call);

// The format, with each token replaced by its value. A token for which the cargo is too short stays as it is.
std::string cargo_text(std::string_view format, std::string_view cargo);

} // namespace iogauge::formats
