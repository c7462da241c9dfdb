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
    uint64_t loading = 0; // of `unseen[reading]`
};

// Bytes that the kernel counted for a process, beyond those that were recorded and those that loading takes.
struct Bypass {
    int pid = 0; // 0 if the process is not known
    std::string program = {};
    ByDirection<uint64_t> bytes{};
    // The bytes of a process that could not check itself are in the account of the one that waited for it.
    enum OrBy : uint8_t { nobody, a_child, its_waiter } or_by = nobody;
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
    bool is_partial = false;     // Its writer left records out, or was killed.
    bool has_skipped_io = false; // A Darshan module that is not read holds I/O which no other module counts.
    std::optional<PartialLayers> partial_layers; // if the input flags them itself
    std::vector<RankRange> missing_ranks;
    size_t launcher_programs = 0;      // mpirun and its helpers, whose I/O is left out
    std::optional<UnseenBytes> unseen; // if the kernel's account of the whole job is known
    std::vector<Bypass> bypasses;      // largest first
    uint64_t unaccounted_programs = 0; // They left no record, and the kernel's account does not hold them either.
    uint64_t unchecked_processes = 0;  // They have a record, but no reading of that account holds their end.
    uint64_t lost_files = 0;           // of the recording, which were removed
    bool is_part_of_recording = false; // The input is one file of a directory that holds more.
    bool spawned_unmeasured = false;   // MPI_Comm_spawn started processes that left no record.
    uint64_t notes = 0;                // recording::Note
    uint64_t uncounted_calls = 0;
    uint64_t spilled_processes = 0;
    bool has_untied_calls = false;    // Some calls have no file, though no limit was reached.
    size_t unlisted_processes = 0;    // In a huge job, processes of which nothing is known have no row.
    std::vector<std::string> remarks; // what else its reader found missing or doubtful, as plain sentences

    std::vector<std::string> errors;  // one for each file, or part of one, that could not be read
    size_t unread_files = 0;          // of those, the whole files
    std::vector<std::string> unbegun; // one for each that is empty

    [[nodiscard]] const std::string& why_empty() const { return errors.empty() ? unbegun.at(0) : errors.front(); }
    [[nodiscard]] bool lacks_processes() const {
        return !errors.empty() || !unbegun.empty() || !missing_ranks.empty() || lost_files != 0 ||
               is_part_of_recording || spawned_unmeasured || unaccounted_programs != 0;
    }
};

} // namespace iogauge::analysis
