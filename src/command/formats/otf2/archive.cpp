#include "command/formats/otf2/archive.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace iogauge::formats::otf2 {
namespace {

// The first error is saved, because libotf2 reports some errors only to its callback and later errors hide the cause.
thread_local OTF2_ErrorCode first_error = OTF2_SUCCESS;

OTF2_ErrorCode note_error(void*, const char*, uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) {
    if (first_error == OTF2_SUCCESS && code > OTF2_SUCCESS)
        first_error = code;
    return code;
}

OTF2_FlushType always_flush(void*, OTF2_FileType, OTF2_LocationRef, void*, bool) {
    return OTF2_FLUSH;
}

// Each buffer gets only one chunk, which forces libotf2 to flush that chunk when it is full. By default libotf2 would
// buffer 128 MiB.
void* allocate_chunk(void*, OTF2_FileType, OTF2_LocationRef, void** chunk, uint64_t size) {
    return *chunk ? nullptr : *chunk = std::malloc(size);
}

void free_chunk(void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) {
    std::free(std::exchange(*chunk, nullptr));
}

constexpr OTF2_FlushCallbacks flushing{always_flush, nullptr};
constexpr OTF2_MemoryCallbacks memory{allocate_chunk, free_chunk};

} // namespace

void check(OTF2_ErrorCode code) {
    if (first_error != OTF2_SUCCESS)
        code = std::exchange(first_error, OTF2_SUCCESS);
    if (code != OTF2_SUCCESS)
        throw std::runtime_error(OTF2_Error_GetDescription(code));
}

Archive::Archive(const std::filesystem::path& folder, const std::string& name, size_t largest_group) {
    OTF2_Error_RegisterCallback(note_error, nullptr);
    constexpr uint64_t bytes_per_member = 10;
    const uint64_t definition_chunk =
        std::clamp<uint64_t>(largest_group * bytes_per_member, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
    archive_ = checked(OTF2_Archive_Open(folder.c_str(), name.c_str(), OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                         definition_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    check(OTF2_Archive_SetFlushCallbacks(archive_, &flushing, nullptr));
    check(OTF2_Archive_SetMemoryCallbacks(archive_, &memory, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_));
    check(OTF2_Archive_SetCreator(archive_, "iogauge"));
    check(OTF2_Archive_OpenEvtFiles(archive_));
    check(OTF2_Archive_OpenDefFiles(archive_));
}

OTF2_GlobalDefWriter* Archive::definitions() const {
    return checked(OTF2_Archive_GetGlobalDefWriter(archive_));
}

OTF2_EvtWriter* Archive::open_location(OTF2_LocationRef location) {
    return checked(OTF2_Archive_GetEvtWriter(archive_, location));
}

uint64_t Archive::close_location(OTF2_LocationRef location, OTF2_EvtWriter* events) {
    uint64_t count = 0;
    check(OTF2_EvtWriter_GetNumberOfEvents(events, &count));
    check(OTF2_Archive_CloseEvtWriter(archive_, events));
    // Readers insist on a file of local definitions, though it is empty.
    check(OTF2_Archive_CloseDefWriter(archive_, checked(OTF2_Archive_GetDefWriter(archive_, location))));
    return count;
}

void Archive::finish(const std::string& description) {
    check(OTF2_Archive_SetDescription(archive_, description.c_str()));
    check(OTF2_Archive_CloseEvtFiles(archive_));
    check(OTF2_Archive_CloseDefFiles(archive_));
    check(OTF2_Archive_Close(std::exchange(archive_, nullptr)));
}

} // namespace iogauge::formats::otf2
