#include "command/load/stored.hpp"

#include "command/load/gzipped.hpp"
#include "core/base/job_place.hpp"
#include "core/base/text.hpp"

#include <cmath>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

namespace iogauge::recording {
namespace {

namespace fs = std::filesystem;

OpenFile open_file(const fs::path& file, int flags = 0) {
    // A named pipe must not hold this up, but a lease may.
    Descriptor fd(open(file.c_str(), flags | O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    if (fd < 0 && errno == EWOULDBLOCK)
        fd.reset(open(file.c_str(), flags | O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (fd < 0 || fstat(fd, &status) != 0)
        throw BadRecording(file, std::strerror(errno));
    if (!S_ISREG(status.st_mode))
        throw BadRecording(file, "not a regular file");
    if (flags == 0 && file.extension() == gzip_suffix)
        return formats::open_unpacked(fd, file);
    return {std::move(fd)};
}

// Both return how many bytes there were.
size_t read_bytes(const OpenFile& file, uint64_t offset, std::span<std::byte> bytes) {
    if (file.unpacked_size)
        bytes = bytes.first(std::min(bytes.size(), *file.unpacked_size - std::min(offset, *file.unpacked_size)));
    offset += file.base;
    size_t done = 0;
    for (ssize_t got = 1; got > 0 && done < bytes.size(); done += std::max<ssize_t>(got, 0))
        got = TEMP_FAILURE_RETRY(pread(file.fd, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
    return done;
}

template <class T>
size_t read_at(const OpenFile& file, uint64_t offset, T& value) {
    return read_bytes(file, offset, std::as_writable_bytes(std::span(&value, 1)));
}

uint64_t size_of(const OpenFile& file) {
    return file.unpacked_size ? *file.unpacked_size : std::max<off_t>(lseek(file.fd, 0, SEEK_END), 0);
}

void check_version(const fs::path& file, uint32_t version) {
    if (version > format_version)
        throw BadRecording(file,
                           fmt::format("its format version is {}, and this iogauge reads up to {}; use a newer one",
                                       version, format_version));
    if (version == 0)
        throw BadRecording(file, "damaged: its format version is 0");
}

// The result is empty if the header is sound. `size` is that of the file or pack member that holds it.
std::string fault_in(const Header& header, uint64_t size) {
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
    return size < header.extent ? fmt::format("truncated: it has {} of its {} bytes", size, header.extent) : "";
}

Listing list_pack(const fs::path& file, const OpenFile& opened) {
    PackHeader pack{};
    if (const size_t length = read_at(opened, 0, pack); length < sizeof pack)
        throw BadRecording(file, fmt::format("truncated: it ends at byte {}, inside its header", length));
    check_version(file, pack.version);
    Listing listing{.images = {}, .job = std::string(text_of(pack.job)), .damage = {}};
    const uint64_t size = size_of(opened);
    listing.is_unfinished = size > pack.committed || pack.committed <= sizeof pack;
    for (uint64_t offset = sizeof pack; offset < pack.committed;) {
        struct {
            PackMember member;
            Header header;
        } next{};
        const uint64_t start = offset + sizeof(PackMember);
        const bool is_there = read_at(opened, offset, next) == sizeof next && next.member.size <= size - start;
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

bool is_recording_file(const fs::path& file) {
    return (file.extension() == gzip_suffix ? file.stem() : file).extension() == file_suffix;
}

fs::path pack_of(const fs::path& directory, std::string_view host) {
    return directory / fmt::format("{}{}{}", pack_prefix, host, file_suffix);
}

StoredReader::StoredReader(const Stored& stored, int open_flags) : stored_(stored) {
    try {
        open_ = open_file(stored_.file, open_flags);
    } catch (const BadRecording&) {
        stored_ = found_again(stored);
        open_ = open_file(stored_.file, open_flags);
    }
}

void StoredReader::fail(const std::string& cause) const {
    throw BadRecording(file(),
                       stored_.size ? fmt::format("in the process at byte {}: {}", stored_.start, cause) : cause);
}

Header StoredReader::header() const {
    Header header{};
    const size_t length = read_at(open_, stored_.start, header);
    if (length == 0 || (length == sizeof header && header.magic == 0 && header.used <= Segment::smallest / 4))
        throw UnbegunRecording(file(), "empty: its process has recorded nothing, or the file was truncated");
    if (std::memcmp(&header.magic, &magic, std::min(length, sizeof magic)) != 0)
        fail("not an iogauge recording");
    if (length < sizeof header)
        fail(fmt::format("truncated: it ends at byte {}, inside its header", length));
    check_version(file(), header.version);
    if (const std::string fault = fault_in(header, stored_.size ? *stored_.size : size_of(open_)); !fault.empty())
        fail(fault);
    return header;
}

void StoredReader::read(uint64_t offset, std::span<std::byte> bytes) const {
    if (read_bytes(open_, stored_.start + offset, bytes) < bytes.size())
        fail(fmt::format("truncated before byte {}", offset + bytes.size()));
}

void StoredReader::for_each_record(const Header& header,
                                   const std::function<void(const Record&, uint64_t offset)>& visit) const {
    std::vector<uint64_t> segment;
    // What a running process appends after `used` is left for the next report.
    for (uint64_t offset = sizeof header; offset < header.used;) {
        const uint64_t start = offset;
        const uint64_t end = std::min(Segment::holding(offset).end(), header.used);
        segment.resize((end - start) / sizeof(uint64_t));
        read(start, std::as_writable_bytes(std::span(segment)));
        while (offset < end) {
            const uint64_t* word = &segment[(offset - start) / sizeof(uint64_t)];
            const auto tag = std::bit_cast<Tag>(*word);
            if (!is_well_formed(offset, tag) || offset_after(offset, tag) > end)
                throw BadRecording(file(), fmt::format("damaged: no valid record at byte {}", stored_.start + offset));
            if (tag.kind() != Kind::padding)
                visit({tag, reinterpret_cast<const std::byte*>(word + 1)}, offset + sizeof tag);
            offset = offset_after(offset, tag);
        }
    }
}

Listing list_recordings(const fs::path& file) {
    const OpenFile opened = open_file(file);
    if (uint64_t first_word = 0; read_at(opened, 0, first_word) != 0 && first_word == pack_magic)
        return list_pack(file, opened);
    const Header header = read_header({file});
    return {.images = {{{.file = file, .key = key_of(header)}, header}}, .job = {}, .damage = {}};
}

} // namespace iogauge::recording
