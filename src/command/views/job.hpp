#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

Table job_table(const analysis::Job& job);

} // namespace iogauge::report
