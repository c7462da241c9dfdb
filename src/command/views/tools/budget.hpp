// A condition on one number of a job, as in POSIX_OPENS>1000. The budget is broken when it holds.
#pragma once

#include "command/views/tools/gauge.hpp"

namespace iogauge::report {

class Budget {
public:
    enum class Standing : uint8_t { kept, broken, undecided };
    struct Verdict {
        Standing standing;
        std::string message; // empty if kept
    };

    // Throws std::invalid_argument.
    explicit Budget(const std::string& condition);

    [[nodiscard]] bool needs_details() const { return gauge_.needs_details(); }
    [[nodiscard]] Verdict judge(const analysis::Job& job, const FilesOptions& files) const;

private:
    std::string condition_;
    Gauge gauge_;
    std::string comparison_;
    long double limit_ = 0;
};

} // namespace iogauge::report
