#include "runtime/file_table.hpp"

#include <algorithm>
#include <cstring>

namespace iogauge::runtime {

// A directory and a path, read as their joined and tidied form without being copied: stacks may be tiny.
class FileTable::Name {
public:
    Name(const File* directory, const char* path) : path_(path), rooted_(directory || path[0] == '/') {
        if (directory && std::strcmp(directory->path(), "/") != 0) {
            prefix_ = directory->path();
            hash_ = directory->hash;
        }
        length_ = prefix_.size();
        for_each_piece([&](std::string_view piece) {
            length_ += piece.size();
            for (const char byte : piece)
                hash_ = (hash_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
        });
    }

    [[nodiscard]] uint64_t hash() const { return hash_; }
    [[nodiscard]] size_t length() const { return length_; }

    [[nodiscard]] bool equals(const char* stored) const {
        bool same = true;
        const auto compare = [&](std::string_view piece) {
            same = same && std::strncmp(stored, piece.data(), piece.size()) == 0;
            stored += same ? piece.size() : 0;
        };
        if (!prefix_.empty())
            compare(prefix_);
        for_each_piece(compare);
        return same && *stored == '\0';
    }

    void copy_to(char* out) const {
        const char* const end = out + length_;
        // Bounded, in case another thread changes the program's string meanwhile.
        const auto copy = [&](std::string_view piece) {
            out = std::copy_n(piece.data(), std::min<size_t>(piece.size(), end - out), out);
        };
        copy(prefix_);
        for_each_piece(copy);
    }

private:
    // Pieces are as long as possible, since most paths are tidy as they come.
    template <class Visit>
    void for_each_piece(Visit visit) const {
        bool empty = true;
        for (const char* rest = skip_untidy(path_); *rest != '\0'; empty = false) {
            const char* end = rest;
            while (*end != '\0' && (*end != '/' || (end[1] != '\0' && skip_untidy(end + 1) == end + 1)))
                ++end;
            if (rooted_ || !empty)
                visit("/");
            visit(std::string_view(rest, end));
            rest = skip_untidy(end);
        }
        if (empty && prefix_.empty())
            visit("/");
    }

    static const char* skip_untidy(const char* at) {
        while (at[0] == '/' || (at[0] == '.' && (at[1] == '/' || at[1] == '\0')))
            ++at;
        return at;
    }

    const char* path_;
    bool rooted_;
    std::string_view prefix_;
    uint64_t hash_ = 0;
    size_t length_ = 0;
};

void FileTable::reset(recording::Store& store, Arena& arena, uint32_t limit, uint16_t generation) {
    *this = FileTable();
    store_ = &store;
    arena_ = &arena;
    limit_ = std::min(limit, recording::most_files);
    generation_ = generation;
}

File** FileTable::link_to(const Name& name) {
    uint64_t bits = name.hash() * 0x9e3779b97f4a7c15;
    File** link = &roots_[bits >> 56];
    bits <<= 8;
    for (File* file = nullptr; (file = load(*link)); bits <<= 2) {
        if (file->hash == name.hash() && name.equals(file->path()))
            break;
        link = &file->children[bits >> 62];
    }
    return link;
}

File* FileTable::create(const Name& name) {
    const uint32_t number = fetch_add(count_, 1) + 1;
    auto* record = static_cast<recording::NameRecord*>(
        store_->append(recording::Kind::name, sizeof(recording::NameRecord) + name.length() + 1, 0, number));
    File* file = record ? arena_->make<File>() : nullptr;
    if (!file) {
        if (!record)
            replace_if(count_, number, number - 1);
        store_->note(recording::could_not_grow);
        return nullptr;
    }
    name.copy_to(reinterpret_cast<char*>(record + 1));
    file->hash = name.hash();
    file->name = record;
    file->number = number;
    file->generation = generation_;
    return file;
}

File* FileTable::insert(const Name& name) {
    // The loser of a race leaves a name that nothing refers to, which readers pass over.
    for (File* created = nullptr;;) {
        File** link = link_to(name);
        File* found = load(*link);
        if (found && found->hash == name.hash() && name.equals(found->path()))
            return found;
        if (!created && !(created = create(name)))
            return nullptr;
        if (replace_if(*link, nullptr, created))
            return created;
    }
}

File* FileTable::find(const File* directory, const char* path) {
    const Name name(directory, path);
    File* found = load(*link_to(name));
    return found && found->hash == name.hash() ? found : nullptr;
}

File* FileTable::intern(const File* directory, const char* path) {
    constexpr size_t longest_name = size_t{2} * PATH_MAX;
    if (directory && directory == load(other_files_))
        return other_files_;
    const Name name(directory, path);
    if (File* found = load(*link_to(name)); found && found->hash == name.hash())
        return found;
    if (load(count_) >= limit_)
        store_->note(recording::file_limit_reached);
    else if (name.length() <= longest_name)
        return insert(name);
    store(other_files_, insert(Name(nullptr, recording::other_files)));
    return other_files_;
}

} // namespace iogauge::runtime
