#include "library/runtime/file_table.hpp"

#include "core/base/hash.hpp"

#include <algorithm>
#include <cstring>

namespace iogauge::runtime {

// A directory and a path, read as their joined and tidied form without being copied: stacks may be tiny.
class FileTable::Name {
public:
    IOGAUGE_INLINE Name(const File* directory, const char* path)
        : first_piece_(piece_at(path)), rooted_(directory || path[0] == '/') {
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
            same = same &&
                   (piece.size() == 1 ? *stored == piece[0] : std::strncmp(stored, piece.data(), piece.size()) == 0);
            stored += same ? piece.size() : 0;
        };
        if (!prefix_.empty())
            compare(prefix_);
        for_each_piece(compare);
        return same && *stored == '\0';
    }

    // Returns the end of what was written.
    char* copy_to(char* out, size_t most) const {
        const char* const end = out + std::min(length_, most);
        // Bounded, in case another thread changes the program's string meanwhile.
        const auto copy = [&](std::string_view piece) {
            out = std::copy_n(piece.data(), std::min<size_t>(piece.size(), end - out), out);
        };
        copy(prefix_);
        for_each_piece(copy);
        return out;
    }

private:
    template <class Visit>
    IOGAUGE_INLINE void for_each_piece(Visit visit) const {
        if (rooted_ ? !first_piece_.empty() || prefix_.empty() : first_piece_.empty())
            visit("/");
        visit(first_piece_);
        for (auto piece = first_piece_; IOGAUGE_UNLIKELY(*(piece.data() + piece.size()) != '\0') &&
                                        !(piece = piece_at(piece.data() + piece.size())).empty();) {
            visit("/");
            visit(piece);
        }
    }

    // Pieces are as long as possible, since most paths are tidy as they come. Empty at the path's end.
    IOGAUGE_INLINE static std::string_view piece_at(const char* rest) {
        const char* end = rest = skip_untidy(rest);
        while (*end != '\0' && (*end != '/' || (end[1] != '\0' && skip_untidy(end + 1) == end + 1)))
            ++end;
        return {rest, end};
    }

    static const char* skip_untidy(const char* at) {
        while (at[0] == '/' || (at[0] == '.' && (at[1] == '/' || at[1] == '\0')))
            ++at;
        return at;
    }

    std::string_view first_piece_;
    bool rooted_;
    std::string_view prefix_;
    uint64_t hash_ = 0;
    size_t length_ = 0;
};

void FileTable::reset(recording::Store& store, Arena& arena, uint32_t limit, uint16_t generation) {
    *this = FileTable();
    levels_[0] = first_level_;
    store_ = &store;
    arena_ = &arena;
    limit_ = limit;
    generation_ = generation;
}

IOGAUGE_INLINE FileTable::Bucket* FileTable::bucket_at(int level, uint64_t hash, bool create) {
    const int bits = first_level_bits + 2 * level;
    if (IOGAUGE_UNLIKELY(!load(levels_[level])) && create)
        replace_if(levels_[level], nullptr,
                   static_cast<Bucket*>(arena_->allocate(sizeof(Bucket) << bits, alignof(Bucket))));
    Bucket* buckets = load(levels_[level]);
    return buckets ? &buckets[hash_index(hash, bits)] : nullptr;
}

// If the name is not there, `newcomer` is inserted and returned. Null if that is null, or memory has run out.
File* FileTable::search(const Name& name, File* newcomer) {
    constexpr uint64_t address_mask = (uint64_t{1} << 48) - 1;
    const uint64_t mark = name.hash() << 48;
    for (int level = 1; level < most_levels && load(levels_[level]); ++level)
        __builtin_prefetch(bucket_at(level, name.hash(), false));
    for (int level = 0; level < most_levels; ++level) {
        Bucket* bucket = bucket_at(level, name.hash(), newcomer != nullptr);
        if (!bucket)
            break;
        for (uint64_t& entry : bucket->entries) {
            if (load(entry) == 0 && (!newcomer || replace_if(entry, 0, mark | reinterpret_cast<uint64_t>(newcomer))))
                return newcomer;
            auto* file = reinterpret_cast<File*>(load(entry) & address_mask);
            if ((load(entry) & ~address_mask) == mark && file->hash == name.hash() && name.equals(file->path()))
                return file;
        }
    }
    return nullptr;
}

File* FileTable::create(const Name& name) {
    const uint32_t number = next_number();
    auto* record = static_cast<recording::NameRecord*>(
        store_->append(recording::Kind::name, sizeof(recording::NameRecord) + name.length() + 1, 0, number));
    File* file = record ? arena_->make<File>() : nullptr;
    if (!file) {
        if (record)
            store_->note(recording::could_not_grow);
        else
            replace_if(count_, number, number - 1);
        return nullptr;
    }
    char* const text = reinterpret_cast<char*>(record + 1);
    file->is_stand_in = recording::is_stand_in({text, name.copy_to(text, name.length())});
    file->hash = name.hash();
    file->name = record;
    file->number = number;
    file->generation = generation_;
    return file;
}

File* FileTable::insert(const Name& name) {
    // If two threads add the same name at once, one of them leaves a record that nothing refers to. Readers skip it.
    File* created = create(name);
    File* file = created ? search(name, created) : nullptr;
    if (created && !file)
        store_->note(recording::could_not_grow);
    return file;
}

File* FileTable::find(const File* directory, const char* path) {
    return search(Name(directory, path), nullptr);
}

void FileTable::spell(const File* directory, const char* path, std::span<char> buffer) {
    *Name(directory, path).copy_to(buffer.data(), buffer.size() - 1) = '\0';
}

bool FileTable::allows(const Name& name, NameUse use) {
    constexpr size_t longest_name = size_t{2} * PATH_MAX;
    constexpr uint32_t most_reserved = 1024;
    const uint32_t count = load(counts_by_use_[static_cast<size_t>(use)]);
    if (name.length() > longest_name || load(count_) >= recording::most_files)
        return false;
    if (use == NameUse::reserved)
        return count < most_reserved;
    if (!store_->has_budget_for_files())
        return false;
    // A low limit on files should not cost the folders too.
    if (count < (use == NameUse::file ? limit_ : std::max(limit_, most_reserved)))
        return true;
    store_->note(recording::file_limit_reached);
    return false;
}

File* FileTable::intern(const File* directory, const char* path, NameUse use) {
    const Name name(directory, path);
    File* file = search(name, nullptr);
    if (!file && allows(name, use) && (file = insert(name)))
        fetch_add(counts_by_use_[static_cast<size_t>(use)], 1);
    return file;
}

} // namespace iogauge::runtime
