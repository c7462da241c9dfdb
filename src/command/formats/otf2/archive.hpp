// An archive that is open for writing, in bounded memory. libotf2's errors become exceptions.
#pragma once

#include <filesystem>
#include <otf2/otf2.h>

namespace iogauge::formats::otf2 {

void check(OTF2_ErrorCode code);

template <class Handle>
Handle* checked(Handle* handle) {
    check(handle ? OTF2_SUCCESS : OTF2_ERROR_INVALID);
    return handle;
}

// Longer texts must be cut, since no record can span two of libotf2's chunks.
inline constexpr size_t longest_text = 60'000;

class Archive {
public:
    Archive(const std::filesystem::path& folder, const std::string& name, size_t largest_group);

    [[nodiscard]] OTF2_GlobalDefWriter* definitions() const;
    // Only one location may be open at a time. `close_location` returns the number of events written to it.
    OTF2_EvtWriter* open_location(OTF2_LocationRef location);
    uint64_t close_location(OTF2_LocationRef location, OTF2_EvtWriter* events);
    void finish(const std::string& description);

private:
    // The archive is deliberately leaked after an error, because closing it would write through buffers that libotf2
    // has already freed.
    OTF2_Archive* archive_;
};

} // namespace iogauge::formats::otf2
