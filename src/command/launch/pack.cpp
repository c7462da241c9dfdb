#include "command/launch/pack.hpp"

#include "command/launch/removal.hpp"
#include "core/base/cluster.hpp"
#include "core/base/text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

namespace iogauge::cli {

namespace fs = std::filesystem;

void Pack::check(bool succeeded) const {
    if (!succeeded)
        throw std::system_error(errno, std::generic_category(), fmt::format("cannot write '{}'", name_.string()));
}

void Pack::write_at(uint64_t offset, std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t written = pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        check(written > 0);
        bytes = bytes.subspan(written);
        offset += written;
    }
}

void Pack::open_locked() {
    for (struct stat status{}; status.st_nlink == 0;) { // its last holder may have removed it
        stand_in_.reset(-1);
        fd_.reset(open(name_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
        check(fd_ >= 0);
        // Some parallel file systems have no locks. Only this node writes here, so a local lock can stand in.
        if (flock(fd_, LOCK_EX) != 0) {
            const std::string local = fmt::format("{}/iogauge-{}.lock", default_local_directory, geteuid());
            stand_in_.reset(open(local.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
            // Another user can take that name first, which must not stop a caller that has a lock of its own.
            const bool is_own = stand_in_ >= 0 && fstat(stand_in_, &status) == 0 && status.st_uid == geteuid();
            errno = EPERM;
            check(is_own ? flock(stand_in_, LOCK_EX) == 0 : options_.caller_holds_lock);
        }
        check(fstat(fd_, &status) == 0);
        if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink > 1)
            throw std::runtime_error(
                fmt::format("will not write '{}': it is not a file of this user's alone", name_.string()));
    }
}

Pack::Pack(const fs::path& directory, Options options)
    : name_(recording::pack_of(directory, own_host())), options_(std::move(options)) {
    open_locked();
    const ssize_t length = pread(fd_, &header_, sizeof header_, 0);
    check(length >= 0);
    if (length == 0) {
        header_ = {recording::pack_magic, recording::format_version, 0, sizeof header_, {}};
        TextBuilder(header_.job) << options_.job;
        fchmod(fd_, 0600);
    } else if (header_.magic != recording::pack_magic || header_.version != recording::format_version ||
               header_.committed < sizeof header_ || lseek(fd_, 0, SEEK_END) < static_cast<off_t>(header_.committed)) {
        throw std::runtime_error(
            fmt::format("will not add to '{}': it is damaged, or of another version", name_.string()));
    }
    end_ = header_.committed;
}

Pack::~Pack() {
    if (header_.committed == sizeof header_)
        unlink(name_.c_str());
    else
        std::ignore = ftruncate(fd_, static_cast<off_t>(header_.committed));
}

void Pack::add(const UnpackedFile& file, bool is_final, std::vector<fs::path> obsolete) {
    if (end_ == sizeof header_)
        write_at(0, std::as_bytes(std::span(&header_, 1)));
    const uint64_t start = end_ + sizeof(recording::PackMember);
    uint64_t end = start;
    file.copy_used_part([&](std::span<const std::byte> piece) {
        write_at(end, piece);
        end += piece.size();
    });
    const recording::PackMember member{end - start, is_final};
    write_at(end_, std::as_bytes(std::span(&member, 1)));
    end_ = end;
    std::move(obsolete.begin(), obsolete.end(), std::back_inserter(obsolete_));
    constexpr uint64_t most_doubled = uint64_t{64} << 20;
    if (end_ - header_.committed > most_doubled)
        commit();
}

void Pack::commit() {
    if (end_ == header_.committed)
        return;
    check(!options_.is_durable || fdatasync(fd_) == 0);
    recording::PackHeader header = header_;
    header.committed = end_;
    write_at(0, std::as_bytes(std::span(&header, 1)));
    header_ = header;
    check(!options_.is_durable || fdatasync(fd_) == 0);
    remove_process_files(std::exchange(obsolete_, {}));
}

void Pack::compress() {
    if (header_.committed == sizeof header_)
        return;
    const fs::path partial = name_.parent_path() / ("." + name_.filename().string() + ".part");
    unlink(partial.c_str());
    const Descriptor out(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    check(out >= 0);
    // The fastest level, because the node waits for this before it takes its next job.
    std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzdopen(dup(out), "wb1"), gzclose);
    std::vector<char> piece(1 << 20);
    for (uint64_t offset = 0; offset < header_.committed;) {
        const ssize_t size =
            pread(fd_, piece.data(), std::min(piece.size(), header_.committed - offset), static_cast<off_t>(offset));
        check(size > 0 && gzwrite(packed.get(), piece.data(), size) == size);
        offset += size;
    }
    check(gzclose(packed.release()) == Z_OK && fsync(out) == 0);
    // A requeued job may come back to this node. The names sort in the order of their making.
    fs::path name = name_.string() + recording::gzip_suffix;
    for (int number = 2; fs::exists(fs::symlink_status(name)); ++number)
        name = fs::path(name_).replace_extension(
            fmt::format(".part{:03}{}{}", number, recording::file_suffix, recording::gzip_suffix));
    check(rename(partial.c_str(), name.c_str()) == 0 && unlink(name_.c_str()) == 0);
}

} // namespace iogauge::cli
