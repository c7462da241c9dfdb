// Sums a job's files by folder.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// A folder with all that lies below it. A name that is no path, such as `(pipes)`, is a folder of its own.
struct Folder {
    std::string path;
    Cost cost = {};
    uint64_t files = 0;
    bool has_unnamed_files = false;   // They are in `cost`, and not in `files`.
    bool takes_unnamed_files = false; // It is the nearest recorded folder of some.
    bool may_lack_files = false;      // A folder above it takes unnamed files.
    size_t depth = 0;
    std::optional<size_t> parent = {};
    std::vector<size_t> children = {}; // the costliest first
    std::vector<const FileRow*> own_files = {};
};

struct Folders {
    std::vector<Folder> all;
    std::vector<size_t> roots;

    // Each folder comes before those inside it.
    [[nodiscard]] std::vector<size_t> in_tree_order() const;
};

// `place_of` returns the path under which a row is to count, or nothing to leave it out.
Folders folders_of(const Job& job, const std::function<std::optional<std::string>(const FileRow&)>& place_of);

} // namespace iogauge::analysis
