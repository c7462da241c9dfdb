// An archive's global definitions, each written before its first use. Regions, files, source lines, communicators,
// processes and locations keep the numbers that they have in the trace.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/formats/otf2/archive.hpp"

#include <unordered_map>

namespace iogauge::formats::otf2 {

enum Attribute : OTF2_AttributeRef {
    offset_attribute,
    file_attribute,
    error_attribute,
    site_attribute,
    function_attribute,
    value_attribute,
    cargo_attribute,
    unfinished_attribute,
    arrow_attribute,
    communicator_attribute,
    root_attribute,
    sent_attribute,
    received_attribute,
};

// Empty unless the state is a blocking collective that OTF2 has a name for.
std::optional<OTF2_CollectiveOp> collective_operation(const analysis::StateType& state);

class Definitions {
public:
    Definitions(Archive& archive, const analysis::Trace& trace);

    // The text must be printable.
    OTF2_StringRef string(const std::string& text);
    // One handle stands for all of a process's descriptors of a file in one layer. All calls for one process must come
    // before those for the next.
    OTF2_IoHandleRef handle(uint32_t process, const analysis::IoDetail& call);

    void add_location(size_t location, uint64_t events);
    // This must be called after all locations have been added.
    void add_communicators();

    [[nodiscard]] uint64_t cut_texts() const { return cut_texts_; }

private:
    OTF2_StringRef name(std::string_view bytes);
    void add_paradigms();
    void add_attributes();
    void add_processes();
    void add_regions();
    OTF2_LocationRef add_stand_in();
    OTF2_GroupRef add_group(OTF2_GroupType type, const std::vector<uint64_t>& members);

    Archive& archive_;
    OTF2_GlobalDefWriter* writer_;
    const analysis::Trace& trace_;
    std::unordered_map<std::string, OTF2_StringRef> recent_strings_;
    std::unordered_map<uint64_t, OTF2_IoHandleRef> handles_; // by file and layer
    uint32_t process_of_handles_ = 0;
    uint32_t string_count_ = 0;
    uint32_t handle_count_ = 0;
    uint32_t group_count_ = 0;
    uint32_t stand_in_count_ = 0;
    uint64_t cut_texts_ = 0;
};

} // namespace iogauge::formats::otf2
