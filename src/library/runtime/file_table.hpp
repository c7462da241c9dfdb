// The names that a process has used, each stored once.
#pragma once

#include "core/base/arena.hpp"
#include "core/recording/store.hpp"

namespace iogauge::runtime {

struct FileUse;

struct File {
    uint64_t hash = 0;
    recording::NameRecord* name = nullptr;
    FileUse* uses = nullptr;
    uint32_t number = 0;
    uint16_t generation = 0; // of the process; differs in a file that a forked child has inherited
    bool has_descriptor_calls = false;
    bool is_the_programs = false; // and not the MPI library's

    [[nodiscard]] const char* path() const { return name->path(); }
};

class FileTable {
public:
    void reset(recording::Store& store, Arena& arena, uint32_t limit, uint16_t generation);

    // `path` is taken below `directory`, if there is one. As in Darshan, "//" and "/./" become "/", while ".." and
    // links stay. Past the limit every name gives the one file `other_files`. Null if the recording cannot grow.
    File* intern(const File* directory, const char* path);
    [[nodiscard]] File* find(const File* directory, const char* path);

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

    recording::Store* store_ = nullptr;
    Arena* arena_ = nullptr;
    uint32_t limit_ = 0;
    uint32_t count_ = 0;
    uint16_t generation_ = 0;
    File* other_files_ = nullptr;
    // Each level is four times the last, and takes the names whose buckets are full in all before it. So nothing ever
    // moves, which needs no lock, and a search can fetch its buckets all at once.
    Bucket* levels_[most_levels] = {};
    Bucket first_level_[1 << first_level_bits] = {};
};

} // namespace iogauge::runtime
