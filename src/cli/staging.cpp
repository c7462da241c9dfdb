#include "cli/staging.hpp"

#include "recording/reader.hpp"

#include <csignal>
#include <fmt/format.h>
#include <fstream>
#include <sys/statfs.h>

namespace iogauge::cli {

namespace fs = std::filesystem;

bool is_on_network_file_system(const fs::path& directory) {
    constexpr uint32_t types[] = {
        0x6969,     // NFS
        0x0bd00bd0, // Lustre
        0x47504653, // GPFS
        0x19830326, // BeeGFS
        0xaad7aaea, // PanFS
        0x00c36400, // Ceph
        0x20030528, // OrangeFS
        0xff534d42, // CIFS
        0xfe534d42, // SMB2
        0x5346414f, // AFS
        0x01021997, // 9p
        0x65735546, // FUSE, as for DAOS, GlusterFS and sshfs
    };
    struct statfs system {};
    return statfs(directory.c_str(), &system) == 0 &&
           std::find(std::begin(types), std::end(types), static_cast<uint32_t>(system.f_type)) != std::end(types);
}

std::optional<fs::path> make_local_directory() {
    for (std::string name : {"/dev/shm/iogauge-XXXXXX", "/tmp/iogauge-XXXXXX"})
        if (mkdtemp(name.data()))
            return name;
    return std::nullopt;
}

void Stage::copy_file(const fs::path& file) {
    // The header comes first, so every record that it counts is whole. The unused rest of the file is left behind.
    recording::Header header = recording::read_header({file});
    // Its own word is not enough: a process flushes its streams after noting its exit, and an exec may fail.
    const bool is_final = kill(header.pid, 0) != 0 && errno == ESRCH;
    if (is_final)
        header = recording::read_header({file});
    header.extent = header.used;
    std::ifstream in(file, std::ios::binary);
    in.seekg(sizeof header);

    // Ranks in containers can have the same host name and pid, and would replace each other's copies.
    const bool needs_rank = rank_ >= 0 && header.source != recording::Source::launcher;
    const std::string name = (needs_rank ? fmt::format("rank-{}-", rank_) : "") + file.filename().string();
    const fs::path partial = target_ / ("." + name + ".part");
    std::ofstream out(partial, std::ios::binary);
    std::error_code error;
    fs::permissions(partial, fs::perms::owner_read | fs::perms::owner_write, error);
    out.write(reinterpret_cast<const char*>(&header), sizeof header);
    std::vector<char> piece(std::min(header.used, recording::Segment::largest));
    for (uint64_t left = header.used - sizeof header; left != 0 && in && out; left -= in.gcount()) {
        in.read(piece.data(), static_cast<std::streamsize>(std::min<uint64_t>(left, piece.size())));
        out.write(piece.data(), in.gcount());
    }
    out.close();
    if (!in || !out) {
        const int cause = errno;
        fs::remove(partial, error);
        throw std::runtime_error(
            fmt::format("cannot copy the recording to '{}': {}", target_.string(), std::strerror(cause)));
    }
    fs::rename(partial, target_ / name);
    if (is_final)
        finished_.insert(file);
}

std::optional<std::string> Stage::copy_out() {
    std::optional<std::string> failure;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(local_, ignored)) {
        try {
            if (!finished_.contains(entry.path()))
                copy_file(entry.path());
        } catch (const recording::UnbegunRecording&) {
            continue;
        } catch (const std::exception& error) {
            failure = failure.value_or(error.what());
        }
    }
    return failure;
}

} // namespace iogauge::cli
