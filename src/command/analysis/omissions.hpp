// What a job did that its counters leave out. views/notes.cpp puts these into words.
#pragma once

#include "core/model/call.hpp"
#include "core/model/layer.hpp"

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace iogauge::analysis {

struct UnseenBytes {
    ByDirection<uint64_t> kernel{};
    ByDirection<uint64_t> unseen{};
    bool more_than_the_loaders = false;
};

struct RankRange {
    int first;
    int last;
};

struct PartialLayers {
    std::set<IoLayer> counters;
    std::set<IoLayer> traces;
};

struct Omissions {
    bool command_unmeasured = false;
    bool expects_kernel_account = false;
    bool is_partial = false;                     // Its writer left records out, or was killed.
    std::optional<PartialLayers> partial_layers; // if the input flags them itself
    std::vector<RankRange> missing_ranks;
    size_t launcher_programs = 0; // mpirun and its helpers, whose I/O is left out
    std::optional<UnseenBytes> unseen;
    uint64_t notes = 0; // recording::Note
    uint64_t uncounted_calls = 0;
    uint64_t spilled_processes = 0;
    bool has_untied_calls = false;    // Some calls have no file, though no limit was reached.
    size_t unlisted_processes = 0;    // In a huge job, processes of which nothing is known have no row.
    std::vector<std::string> remarks; // what else its reader found missing or doubtful, as plain sentences

    std::vector<std::string> errors;  // one for each file, or part of one, that could not be read
    size_t unread_files = 0;          // of those, the whole files
    std::vector<std::string> unbegun; // one for each that is empty

    [[nodiscard]] const std::string& why_empty() const { return errors.empty() ? unbegun.at(0) : errors.front(); }
    [[nodiscard]] bool lacks_processes() const { return !errors.empty() || !unbegun.empty() || !missing_ranks.empty(); }
};

} // namespace iogauge::analysis
