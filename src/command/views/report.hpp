// Writes any view of a job in any format.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

inline constexpr size_t files_in_summary = 5;

struct Request {
    const View* view = &summary_view;
    Format format = Format::text;
    ViewOptions files = {};

    [[nodiscard]] analysis::LoadOptions needs() const;
};

// The job's notes go to `aside` if the format has no place for them.
void write_report(std::ostream& out, std::ostream& aside, const analysis::Job& job, const Request& request);

} // namespace iogauge::report
