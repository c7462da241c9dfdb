// Turns the records that any release wrote into the ones that this release knows, by matching names.
#pragma once

#include "core/model/event.hpp"
#include "core/recording/parts.hpp"

#include <map>
#include <vector>

namespace iogauge::recording {

class Schema {
public:
    // Throws std::invalid_argument if the text is no schema.
    explicit Schema(std::string_view text);

    // Appends the record's tag and payload to `words`, as this release would have stored them. Appends nothing for a
    // part that this release does not know.
    void translate(const Record& record, std::vector<uint64_t>& words) const;

    // An index into `mpi_functions()`, or its size for a function that this release does not know.
    [[nodiscard]] uint32_t mpi_function(uint64_t stored_number) const;

    // The listed counters that the recording's writer did not count. They are unknown, and not 0.
    [[nodiscard]] std::span<const Event* const> missing_counters() const { return missing_counters_; }

    // Whether the recording's writer counted each metadata operation apart, and by file and device.
    [[nodiscard]] bool has_operations() const { return has_operations_; }
    [[nodiscard]] bool has_mappings() const { return has_mappings_; }

private:
    struct Translation {
        Kind kind;
        // For each word of our struct, its place in the stored one. Empty for a table of values, which is copied.
        std::vector<size_t> sources;
    };

    void translate_fixed(const Record& record, std::vector<uint64_t>& words) const;
    void find_missing_counters();

    std::map<Kind, Translation> translations_; // by the stored kind
    std::vector<uint32_t> mpi_functions_;      // by the stored number
    std::vector<const Event*> missing_counters_;
    bool has_operations_ = false;
    bool has_mappings_ = false;
};

} // namespace iogauge::recording
