#include "command/load/gzipped.hpp"

#include "command/load/stored.hpp"
#include "command/load/temporary_file.hpp"

#include <fstream>
#include <sys/stat.h>
#include <zlib.h>

namespace iogauge::formats {
namespace {

TemporaryFile unpack(gzFile packed, const std::filesystem::path& file) {
    TemporaryFile copy;
    std::ofstream out(copy.path(), std::ios::binary);
    std::vector<char> piece(1 << 16);
    for (int size = 0; out && (size = gzread(packed, piece.data(), piece.size())) > 0;)
        out.write(piece.data(), size);
    if (!out.flush())
        throw copy.error();
    int status = Z_OK;
    // zlib puts the file's name before its message.
    const std::string message = gzerror(packed, &status);
    if (status != Z_OK)
        throw recording::BadRecording(file, "gzip cannot unpack it:" + message.substr(message.rfind(':') + 1));
    return copy;
}

} // namespace

std::filesystem::path without_gzip(const std::filesystem::path& file) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return file;
    const std::tuple version(status.st_dev, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    thread_local std::optional<std::pair<std::remove_const_t<decltype(version)>, TemporaryFile>> latest;
    if (!latest || latest->first != version) {
        const std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzopen(file.c_str(), "rbe"), gzclose);
        if (!packed || gzdirect(packed.get()) != 0)
            return file;
        latest.reset();
        latest.emplace(version, unpack(packed.get(), file));
    }
    return latest->second.path();
}

} // namespace iogauge::formats
