// The names that a process has used, each stored once.
#pragma once

#include "base/arena.hpp"
#include "recording/store.hpp"

namespace iogauge::runtime {

struct FileUse;

struct File {
    File* children[4] = {}; // a hash trie grows without ever moving a node, so it needs no lock
    uint64_t hash = 0;
    recording::NameRecord* name = nullptr;
    FileUse* uses = nullptr;
    uint32_t number = 0;
    uint16_t generation = 0; // of the process; differs in a file that a forked child has inherited
    bool has_posix = false;
    bool opened_through_mpi = false;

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
    File** link_to(const Name& name);
    File* create(const Name& name);
    File* insert(const Name& name);

    recording::Store* store_ = nullptr;
    Arena* arena_ = nullptr;
    uint32_t limit_ = 0;
    uint32_t count_ = 0;
    uint16_t generation_ = 0;
    File* other_files_ = nullptr;
    File* roots_[256] = {};
};

} // namespace iogauge::runtime
