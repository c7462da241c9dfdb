// The names that a process has used, each stored once.
#pragma once

#include "core/base/arena.hpp"
#include "core/model/operations.hpp"
#include "core/recording/store.hpp"

namespace iogauge::runtime {

struct FileUse;

struct File {
    uint64_t hash = 0;
    recording::NameRecord* name = nullptr;
    FileUse* uses = nullptr;
    uint32_t number : 31 = 0;
    uint32_t is_stand_in : 1 = false; // for the files of a folder that got no names of their own
    uint16_t generation = 0;          // of the process; differs in a file that a forked child has inherited
    bool has_descriptor_calls = false;
    bool is_the_programs = false; // and not the MPI library's

    [[nodiscard]] const char* path() const { return name->path(); }
    [[nodiscard]] DeviceKey device() const { return device_key(name->kind, name->device); }
};

// A stand-in has files of several devices, so a call must say which one its own file is on.
struct FileOnDevice {
    File* file = nullptr;
    DeviceKey device = 0;
};

// What a name is needed for. Folders have a limit of their own. Up to 1,024 `reserved` names, for stand-ins and working
// directories, are still given when all others are refused.
enum class NameUse : uint8_t { file, folder, reserved };

class FileTable {
public:
    void reset(recording::Store& store, Arena& arena, uint32_t limit, uint16_t generation);

    // `path` is taken below `directory`, if there is one. As in Darshan, "//" and "/./" become "/", while ".." and
    // links stay. Null past the limit or the budget, and if the recording cannot grow.
    File* intern(const File* directory, const char* path, NameUse use);
    [[nodiscard]] File* find(const File* directory, const char* path);
    // Objects inside files take their numbers from the same series.
    uint32_t next_number() { return fetch_add(count_, 1) + 1; }
    // Writes the name that `intern` and `find` would look for, cut off if need be.
    static void spell(const File* directory, const char* path, std::span<char> buffer);

private:
    class Name;
    // An entry's low 48 bits are a File's address, and its high 16 bits are from the name's hash.
    struct alignas(arch::cache_line) Bucket {
        uint64_t entries[8];
    };
    static constexpr int first_level_bits = 5;
    static constexpr int most_levels = 12;

    Bucket* bucket_at(int level, uint64_t hash, bool create);
    File* search(const Name& name, File* newcomer);
    File* create(const Name& name);
    File* insert(const Name& name);
    bool allows(const Name& name, NameUse use);

    recording::Store* store_ = nullptr;
    Arena* arena_ = nullptr;
    uint32_t limit_ = 0;
    uint32_t count_ = 0;
    std::array<uint32_t, 3> counts_by_use_{};
    uint16_t generation_ = 0;
    // Each level is four times the last, and takes the names whose buckets are full in all before it. So nothing ever
    // moves, which needs no lock, and a search can fetch its buckets all at once.
    Bucket* levels_[most_levels] = {};
    Bucket first_level_[1 << first_level_bits] = {};
};

} // namespace iogauge::runtime
