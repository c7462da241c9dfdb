// Any view of a job, in any format.
#pragma once

#include "command/views/summary.hpp"

namespace iogauge::report {

struct Request {
    View view = View::summary;
    Format format = Format::text;
    FilesOptions files;

    [[nodiscard]] analysis::LoadOptions needs() const;
};

// The job's notes go to `aside` if the format has no place for them.
void write_report(std::ostream& out, std::ostream& aside, const analysis::Job& job, const Request& request);

} // namespace iogauge::report
