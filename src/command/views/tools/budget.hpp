// A condition on one number of a job, as in POSIX_OPENS>1000. The budget is broken when it holds.
#pragma once

#include "command/views/tools/metric.hpp"

namespace iogauge::report {

class Budget {
public:
    enum class Standing : uint8_t { kept, broken, undecided };
    struct Verdict {
        Standing standing;
        std::string message; // It is empty if the budget is kept.
    };

    // Throws std::invalid_argument if the condition is misspelt.
    explicit Budget(const std::string& condition);

    [[nodiscard]] bool needs_details() const { return metric_.needs_details(); }
    [[nodiscard]] Verdict judge(const analysis::Job& job, const ViewOptions& files) const;

private:
    std::string condition_;
    Metric metric_;
    std::string comparison_;
    long double limit_ = 0;
};

} // namespace iogauge::report
