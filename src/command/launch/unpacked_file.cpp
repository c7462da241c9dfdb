#include "command/launch/unpacked_file.hpp"

#include "command/launch/staging.hpp"
#include "command/load/processes.hpp"
#include "core/base/text.hpp"
#include "core/recording/store.hpp"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>

namespace iogauge::cli {

namespace fs = std::filesystem;
using recording::Header;

UnpackedFile::UnpackedFile(const fs::path& file) : reader_({file}, O_NOFOLLOW) {}

// The kernel grants a read lease only if nobody has the file open or mapped for writing, and a write lease only if
// nobody has it at all. Unlike a pid, that also tells of other containers, and of children that share a file.
bool UnpackedFile::is_refused(int lease) const {
    const int fd = reader_.descriptor();
    fcntl(fd, F_SETSIG, SIGURG);           // which is ignored, should someone break the lease
    if (fcntl(fd, F_SETLEASE, lease) != 0) // NFS refuses every lease in the same words
        return errno == EAGAIN && !is_on_network_file_system(reader_.file());
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

bool UnpackedFile::has_writers() const {
    return is_refused(F_RDLCK);
}

bool UnpackedFile::is_open_elsewhere() const {
    return is_refused(F_WRLCK);
}

bool UnpackedFile::is_finished() const {
    const Header header = reader_.header();
    const bool is_left = header.source == recording::Source::launcher || header.ending == recording::Ending::detached;
    return text_of(header.host) == own_host() && !has_writers() && (is_left || !analysis::is_running_here(header));
}

void UnpackedFile::copy_used_part(const std::function<void(std::span<const std::byte>)>& write) const {
    // The header is read first, so every record that it counts is whole.
    Header header = reader_.header();
    header.extent = header.used;
    header.stored_memory = 0;
    if (end_)
        std::tie(header.ending, header.end_code, header.end_ticks) = std::tie(end_->ending, end_->code, end_->ticks);
    std::vector<std::byte> piece;
    for (uint64_t offset = 0; offset < header.used; offset += piece.size()) {
        piece.resize(std::min(header.used - offset, recording::Segment::largest));
        reader_.read(offset, piece);
        if (offset == 0)
            std::memcpy(piece.data(), &header, sizeof header);
        write(piece);
    }
}

void UnpackedFile::copy_to(const fs::path& name, uint64_t charged) const {
    const fs::path partial = name.parent_path() / ("." + name.filename().string() + ".part");
    unlink(partial.c_str());
    const Descriptor out(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    const auto check = [&](bool succeeded) {
        if (const int error = errno; !succeeded)
            throw std::runtime_error(fmt::format("cannot copy the recording to '{}': {}", name.parent_path().string(),
                                                 std::strerror(error)));
    };
    try {
        check(out >= 0);
        copy_used_part([&](std::span<const std::byte> piece) {
            for (ssize_t written = 0; !piece.empty(); piece = piece.subspan(written))
                check((written = write(out, piece.data(), piece.size())) > 0);
        });
        check(charged == 0 || pwrite(out, &charged, sizeof charged, offsetof(Header, stored_memory)) > 0);
        fs::rename(partial, name);
    } catch (const std::exception&) {
        unlink(partial.c_str());
        throw;
    }
}

std::vector<std::vector<fs::path>> files_by_process(const fs::path& directory) {
    const std::string prefix = own_host() + "-";
    std::map<std::string, std::vector<fs::path>> by_name;
    for (const auto& entry : fs::directory_iterator(directory))
        if (const std::string name = entry.path().filename();
            name.starts_with(prefix) && name.ends_with(recording::file_suffix))
            by_name[name.substr(0, name.rfind('-'))].push_back(entry.path());
    std::vector<std::vector<fs::path>> processes;
    processes.reserve(by_name.size());
    for (auto& [name, files] : by_name)
        processes.push_back(std::move(files));
    return processes;
}

std::vector<fs::path> files_of_ended_processes(const fs::path& directory) {
    const auto is_unused = [](const fs::path& path) {
        try {
            const UnpackedFile file(path);
            return !file.is_open_elsewhere() && file.is_finished();
        } catch (const recording::BadRecording&) {
            return false;
        }
    };
    // An event set of PAPI's that has one of a process's files finds those after an exec by their names.
    std::vector<fs::path> ended;
    for (const std::vector<fs::path>& files : files_by_process(directory))
        if (std::ranges::all_of(files, is_unused))
            ended.insert(ended.end(), files.begin(), files.end());
    return ended;
}

} // namespace iogauge::cli
