// One number of a job, by name: a Darshan counter, a column of the summary, or an MPI event.
#pragma once

#include "command/views/files.hpp"

namespace iogauge::report {

struct Reading {
    std::optional<long double> value; // which holds any 64-bit count exactly
    std::string doubt = {};           // why it is unknown, or may be too low
};

class Gauge {
public:
    enum class Scale : uint8_t { count, bytes, seconds, nanoseconds };

    // Throws std::invalid_argument if there is none of that name.
    explicit Gauge(const std::string& name);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Scale scale() const;
    [[nodiscard]] bool needs_details() const { return event_ && event_->family != Family::mpi; }
    [[nodiscard]] Reading read(const analysis::Job& job, const FilesOptions& files) const;

private:
    std::string name_;
    const Event* event_; // null for a column
};

// Whether calls of that kind would be in the job, had the program made any.
bool could_hold_io(const analysis::Job& job);
bool could_hold_mpi(const analysis::Job& job);

} // namespace iogauge::report
