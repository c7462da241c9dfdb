#include "command/formats/lustre/readings.hpp"

#include "command/load/stored.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/limits.h>
#include <set>
#include <sys/stat.h>

namespace iogauge::formats::lustre {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view name_prefix = "stripes@";
constexpr std::string_view name_suffix = ".lov";
constexpr uint64_t magic = 0x0a'31'56'4f'4c'47'4f'49; // "IOGLOV1\n", little-endian

// The path and the attribute follow.
struct Head {
    uint64_t magic;
    uint32_t path_size;
    uint32_t attribute_size;
    Reading::Facts facts;
};
static_assert(sizeof(Head) == 64);

bool is_sound(const Head& head) {
    return head.magic == magic && head.path_size <= recording::largest_payload &&
           head.attribute_size <= XATTR_SIZE_MAX && head.facts.outcome <= Reading::Outcome::files_unread;
}

void read_file(const fs::path& file, const std::function<void(Reading)>& visit) {
    const recording::StoredReader reader({file});
    const off_t size = lseek(reader.descriptor(), 0, SEEK_END);
    for (off_t offset = 0; offset < size;) {
        const auto take = [&](auto items) {
            reader.read(offset, std::as_writable_bytes(items));
            offset += static_cast<off_t>(items.size_bytes());
        };
        Head head{};
        take(std::span(&head, 1));
        if (!is_sound(head))
            reader.fail(fmt::format("damaged: no valid layout at byte {}", offset - sizeof head));
        Reading reading{head.facts, std::string(head.path_size, '\0'), std::string(head.attribute_size, '\0')};
        take(std::span(reading.path));
        take(std::span(reading.attribute));
        visit(std::move(reading));
    }
}

} // namespace

void append_readings(const fs::path& directory, std::string_view host, const std::vector<Reading>& readings) {
    std::string bytes;
    for (const Reading& reading : readings) {
        const Head head{magic, static_cast<uint32_t>(reading.path.size()),
                        static_cast<uint32_t>(reading.attribute.size()), reading.facts};
        bytes.append(reinterpret_cast<const char*>(&head), sizeof head).append(reading.path).append(reading.attribute);
    }
    const fs::path name = directory / fmt::format("{}{}{}", name_prefix, host, name_suffix);
    const auto fail = [&](int error) {
        throw std::system_error(error, std::generic_category(), fmt::format("cannot write '{}'", name.string()));
    };
    const Descriptor file(
        open(name.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
    struct stat status {};
    if (file < 0 || fstat(file, &status) != 0)
        fail(errno);
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink > 1)
        fail(EPERM);
    // The ranks of a node share the file, and a single write keeps the readings of each together.
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written == std::ssize(bytes))
        return;
    const int error = written < 0 ? errno : ENOSPC;
    if (written > 0)
        std::ignore = ftruncate(file, lseek(file, 0, SEEK_CUR) - written);
    fail(error);
}

std::vector<std::string> for_each_reading(const fs::path& directory, const std::function<void(Reading)>& visit) {
    std::set<fs::path> files;
    std::error_code is_no_directory;
    for (const auto& entry : fs::directory_iterator(directory, is_no_directory))
        if (const std::string name = entry.path().filename();
            name.starts_with(name_prefix) && name.ends_with(name_suffix))
            files.insert(entry.path());
    std::vector<std::string> errors;
    for (const fs::path& file : files) {
        try {
            read_file(file, visit);
        } catch (const recording::BadRecording& error) {
            errors.emplace_back(error.what());
        }
    }
    return errors;
}

} // namespace iogauge::formats::lustre
