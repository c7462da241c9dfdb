// One number of a job, by name: a Darshan counter, a column of the summary, or an MPI event.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

struct Reading {
    std::optional<long double> value; // A long double holds any 64-bit count exactly.
    std::string gap = {};             // Says why the value is unknown or may be too low.
};

class Metric {
public:
    enum class Scale : uint8_t { count, bytes, seconds, nanoseconds };

    // Throws std::invalid_argument if there is none of that name.
    explicit Metric(const std::string& name);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Scale scale() const;
    [[nodiscard]] bool needs_details() const { return event_ && event_->family != Family::mpi; }
    [[nodiscard]] Reading read(const analysis::Job& job, const ViewOptions& files) const;

private:
    std::string name_;
    const Event* event_; // It is null for a column of the summary.
};

} // namespace iogauge::report
