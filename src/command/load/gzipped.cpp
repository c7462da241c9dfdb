#include "command/load/gzipped.hpp"

#include "command/load/temporary_file.hpp"

#include <fcntl.h>
#include <fstream>
#include <map>
#include <mutex>
#include <sys/stat.h>
#include <zlib.h>

namespace iogauge::formats {
namespace {

using Gzipped = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

auto version_of(const struct stat& status) {
    return std::tuple(status.st_dev, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}
using Version = decltype(version_of({}));

void unpack(gzFile packed, const std::filesystem::path& file, const TemporaryFile& copy) {
    std::ofstream out(copy.path(), std::ios::binary | std::ios::app);
    std::vector<char> piece(1 << 16);
    int status = Z_OK;
    for (int size = 0; out && status == Z_OK && (size = gzread(packed, piece.data(), piece.size())) > 0;) {
        out.write(piece.data(), size);
        // With zlib 1.3.2, the next read would forget that the file was cut short.
        gzerror(packed, &status);
    }
    if (!out.flush())
        throw copy.error();
    // zlib puts the file's name before its message.
    const std::string message = gzerror(packed, &status);
    if (status != Z_OK)
        throw recording::BadRecording(file, "gzip cannot unpack it:" + message.substr(message.rfind(':') + 1));
}

} // namespace

recording::OpenFile open_unpacked(int fd, const std::filesystem::path& file) {
    // A job may have more nodes than a process may have descriptors, so all their packs share one temporary file.
    static const TemporaryFile all;
    static std::map<Version, std::pair<uint64_t, uint64_t>> places;
    static std::mutex unpacking;
    const std::scoped_lock held(unpacking);
    struct stat status {};
    fstat(fd, &status);
    if (!places.contains(version_of(status))) {
        const uint64_t base = std::filesystem::file_size(all.path());
        unpack(Gzipped(gzdopen(dup(fd), "rb"), gzclose).get(), file, all);
        places[version_of(status)] = {base, std::filesystem::file_size(all.path()) - base};
    }
    const auto [base, size] = places[version_of(status)];
    return {Descriptor(open(all.path().c_str(), O_RDONLY | O_CLOEXEC)), base, size};
}

std::filesystem::path without_gzip(const std::filesystem::path& file) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return file;
    thread_local std::optional<std::pair<Version, TemporaryFile>> latest;
    if (!latest || latest->first != version_of(status)) {
        const Gzipped packed(gzopen(file.c_str(), "rbe"), gzclose);
        if (!packed || gzdirect(packed.get()) != 0)
            return file;
        latest.reset();
        TemporaryFile copy;
        unpack(packed.get(), file, copy);
        latest.emplace(version_of(status), std::move(copy));
    }
    return latest->second.path();
}

} // namespace iogauge::formats
