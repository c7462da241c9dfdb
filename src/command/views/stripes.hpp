#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// The row is null for a file that has a layout but no counters, as in an incomplete Darshan log.
using LayoutVisitor = std::function<void(const std::string& path, const analysis::FileRow*, const analysis::Layout&)>;

// Visits the layouts of the files that the filters select, the costliest file first.
void for_each_layout(const analysis::Job& job, const ViewOptions& options, const LayoutVisitor& visit);

} // namespace iogauge::report
