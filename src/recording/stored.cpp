#include "recording/stored.hpp"

#include "base/job_place.hpp"
#include "base/text.hpp"

#include <cmath>
#include <fmt/format.h>

namespace iogauge::recording {
namespace {

namespace fs = std::filesystem;

std::ifstream open_file(const fs::path& file) {
    std::error_code error;
    if (!fs::is_regular_file(file, error))
        throw BadRecording(file, error ? error.message() : "not a regular file");
    std::ifstream stream(file, std::ios::binary);
    if (!stream)
        throw BadRecording(file, std::strerror(errno));
    return stream;
}

// Returns how many bytes there were.
template <class T>
size_t read_at(std::ifstream& stream, uint64_t offset, T& value) {
    stream.clear();
    stream.seekg(static_cast<std::streamoff>(offset));
    return static_cast<size_t>(stream.read(reinterpret_cast<char*>(&value), sizeof value).gcount());
}

uint64_t size_of(std::ifstream& stream) {
    stream.clear();
    return static_cast<uint64_t>(stream.seekg(0, std::ios::end).tellg());
}

void check_version(const fs::path& file, uint32_t version) {
    if (version > format_version)
        throw BadRecording(file,
                           fmt::format("its format version is {}, and this iogauge reads up to {}; use a newer one",
                                       version, format_version));
    if (version == 0)
        throw BadRecording(file, "damaged: its format version is 0");
}

// Empty if the header is sound. `room` is the size of what holds it.
std::string fault_in(const Header& header, uint64_t room) {
    constexpr int64_t latest_ns = int64_t{1} << 62;
    const auto is_moment = [](int64_t ns) { return ns >= 0 && ns < latest_ns; };
    const bool sound = header.source <= Source::attachment && header.level <= Level::all &&
                       header.ending <= Ending::detached && header.used >= sizeof header &&
                       header.used % sizeof(Tag) == 0 && header.used <= header.extent && header.pid > 0 &&
                       header.rank >= -1 && header.rank < most_ranks && header.ranks >= 0 &&
                       header.ranks <= most_ranks && std::isfinite(header.ns_per_tick) && header.ns_per_tick >= 0 &&
                       is_moment(header.start_realtime_ns) && is_moment(header.start_boottime_ns);
    if (!sound)
        return "damaged: its header holds impossible values";
    return room < header.extent ? fmt::format("truncated: it has {} of its {} bytes", room, header.extent) : "";
}

Listing list_pack(const fs::path& file, std::ifstream& stream) {
    PackHeader pack{};
    if (const size_t length = read_at(stream, 0, pack); length < sizeof pack)
        throw BadRecording(file, fmt::format("truncated: it ends at byte {}, inside its header", length));
    check_version(file, pack.version);
    Listing listing{.images = {}, .job = std::string(text_of(pack.job)), .damage = {}};
    const uint64_t size = size_of(stream);
    listing.is_unfinished = size > pack.committed || pack.committed <= sizeof pack;
    for (uint64_t offset = sizeof pack; offset < pack.committed;) {
        struct {
            PackMember member;
            Header header;
        } next{};
        const uint64_t start = offset + sizeof(PackMember);
        const bool is_there = read_at(stream, offset, next) == sizeof next && next.member.size <= size - start;
        if (!is_there || next.header.magic != magic || !fault_in(next.header, next.member.size).empty()) {
            const std::string cause = size < pack.committed
                                          ? fmt::format("truncated: it has {} of its {} bytes", size, pack.committed)
                                          : fmt::format("damaged: no valid process at byte {}", offset);
            listing.damage = BadRecording(file, cause).what();
            break;
        }
        listing.images.push_back({{file, start, next.member.size}, next.header, next.member.is_final != 0});
        offset = start + next.member.size;
    }
    return listing;
}

// A job may end, and be packed, while it is being read.
Stored found_again(const Stored& stored) {
    std::error_code ignored;
    if (!stored.key || fs::exists(stored.file, ignored))
        return stored;
    const fs::path pack = pack_of(stored.file.parent_path(), text_of(stored.key->host));
    Stored found = stored;
    if (fs::exists(pack, ignored))
        for (const Listed& image : list_recordings(pack).images)
            if (key_of(image.header) == *stored.key)
                found = image.stored;
    return found;
}

} // namespace

BadRecording::BadRecording(const fs::path& file, const std::string& cause)
    : std::runtime_error(fmt::format("cannot read '{}': {}", file.string(), cause)) {}

fs::path pack_of(const fs::path& directory, std::string_view host) {
    return directory / fmt::format("{}{}{}", pack_prefix, host, file_suffix);
}

StoredReader::StoredReader(const Stored& stored) : stored_(stored) {
    try {
        stream_ = open_file(stored_.file);
    } catch (const BadRecording&) {
        stored_ = found_again(stored);
        stream_ = open_file(stored_.file);
    }
}

void StoredReader::fail(const std::string& cause) const {
    throw BadRecording(file(),
                       stored_.size ? fmt::format("in the process at byte {}: {}", stored_.start, cause) : cause);
}

Header StoredReader::header() {
    Header header{};
    const size_t length = read_at(stream_, stored_.start, header);
    if (length == 0 || (length == sizeof header && header.magic == 0 && header.used <= Segment::smallest / 4))
        throw UnbegunRecording(file(), "empty: its process has recorded nothing, or the file was truncated");
    if (std::memcmp(&header.magic, &magic, std::min(length, sizeof magic)) != 0)
        fail("not an iogauge recording");
    if (length < sizeof header)
        fail(fmt::format("truncated: it ends at byte {}, inside its header", length));
    check_version(file(), header.version);
    if (const std::string fault = fault_in(header, stored_.size ? *stored_.size : size_of(stream_)); !fault.empty())
        fail(fault);
    return header;
}

void StoredReader::read(uint64_t offset, std::span<std::byte> bytes) {
    stream_.clear();
    stream_.seekg(static_cast<std::streamoff>(stored_.start + offset));
    if (!stream_.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size())))
        fail(fmt::format("truncated before byte {}", offset + bytes.size()));
}

Listing list_recordings(const fs::path& file) {
    std::ifstream stream = open_file(file);
    if (uint64_t first_word = 0; read_at(stream, 0, first_word) != 0 && first_word == pack_magic)
        return list_pack(file, stream);
    const Header header = read_header({file});
    return {.images = {{{.file = file, .key = key_of(header)}, header}}, .job = {}, .damage = {}};
}

} // namespace iogauge::recording
