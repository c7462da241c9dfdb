// CSV and JSON cannot mark a lower bound, so the views leave some values exact that the page can qualify: the bytes
// of whatever holds a mapped file, and the job's times if the input states an impossible one.
#pragma once

#include "command/views/view.hpp"

#include <set>

namespace iogauge::report::html {

// Each function takes the table of a view, and returns it with those values marked. The result refers to this object.
class LowerBounds {
public:
    explicit LowerBounds(const analysis::Job& job);

    [[nodiscard]] Table of_totals(Table table) const;
    [[nodiscard]] Table of_files(Table table) const;
    [[nodiscard]] Table of_folders(Table table) const;
    [[nodiscard]] Table of_file_systems(Table table) const;
    [[nodiscard]] Table of_processes(Table table) const;
    [[nodiscard]] Table of_operations(Table table) const;

private:
    std::set<std::string> mapped_paths_;
    std::set<std::string> mapped_mounts_;
    bool lacks_time_ = false;
};

} // namespace iogauge::report::html
