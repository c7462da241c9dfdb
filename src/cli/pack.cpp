#include "cli/pack.hpp"

#include "analysis/processes.hpp"
#include "base/site.hpp"
#include "base/text.hpp"
#include "cli/staging.hpp"
#include "recording/store.hpp"

#include <csignal>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace iogauge::cli {

namespace fs = std::filesystem;
using recording::Header;

namespace {

// The kernel grants a read lease only if nobody has the file open or mapped for writing, and a write lease only if
// nobody has it at all. Unlike a pid, that also tells of other containers, and of children that share a file.
bool is_refused(const fs::path& file, int lease) {
    const Descriptor fd(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    fcntl(fd, F_SETSIG, SIGURG); // which is ignored, should someone break the lease
    // NFS refuses every lease in the same words.
    return fd < 0 || (fcntl(fd, F_SETLEASE, lease) != 0 && errno == EAGAIN && !is_on_network_file_system(file));
}

} // namespace

bool has_writers(const fs::path& file) {
    return is_refused(file, F_RDLCK);
}

std::string own_host() {
    char host[sizeof(Header::host)] = {};
    recording::host_name(host);
    return host;
}

bool is_finished(const fs::path& file) {
    const Header header = recording::read_header({file});
    const bool is_left = header.source == recording::Source::launcher || header.ending == recording::Ending::detached;
    return text_of(header.host) == own_host() && !has_writers(file) && (is_left || !analysis::is_running_here(header));
}

std::vector<fs::path> unwatched_process_files(const fs::path& directory) {
    const std::string prefix = own_host() + "-";
    std::map<std::string, std::vector<fs::path>> by_process;
    for (const auto& entry : fs::directory_iterator(directory))
        if (const std::string name = entry.path().filename();
            name.starts_with(prefix) && name.ends_with(recording::file_suffix))
            by_process[name.substr(0, name.rfind('-'))].push_back(entry.path());
    // An event set of PAPI's that has one of a process's files finds those after an exec by their names.
    std::vector<fs::path> files;
    for (const auto& [process, own] : by_process)
        if (std::ranges::none_of(own, [](const fs::path& file) { return is_refused(file, F_WRLCK); }))
            files.insert(files.end(), own.begin(), own.end());
    return files;
}

void copy_used_part(const fs::path& file, const std::function<void(const Header&, std::span<const std::byte>)>& write) {
    // The header is read first, so every record that it counts is whole.
    recording::StoredReader reader({file});
    Header header = reader.header();
    header.extent = header.used;
    std::vector<std::byte> piece;
    for (uint64_t offset = 0; offset < header.used; offset += piece.size()) {
        piece.resize(std::min(header.used - offset, recording::Segment::largest));
        reader.read(offset, piece);
        if (offset == 0)
            std::memcpy(piece.data(), &header, sizeof header);
        write(header, piece);
    }
}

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
            check(stand_in_ >= 0 && fstat(stand_in_, &status) == 0);
            errno = EPERM;
            check(status.st_uid == geteuid() && flock(stand_in_, LOCK_EX) == 0);
        }
        check(fstat(fd_, &status) == 0);
        if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink > 1)
            throw std::runtime_error(
                fmt::format("will not write '{}': it is not a file of this user's alone", name_.string()));
    }
}

Pack::Pack(const fs::path& directory, const std::string& job, bool durable)
    : name_(recording::pack_of(directory, own_host())), durable_(durable) {
    open_locked();
    const ssize_t length = pread(fd_, &header_, sizeof header_, 0);
    check(length >= 0);
    if (length == 0) {
        header_ = {recording::pack_magic, recording::format_version, 0, sizeof header_, {}};
        TextBuilder(header_.job) << job;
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

void Pack::add(const fs::path& file, bool is_final, std::vector<fs::path> obsolete) {
    if (end_ == sizeof header_)
        write_at(0, std::as_bytes(std::span(&header_, 1)));
    uint64_t end = end_ + sizeof(recording::PackMember);
    recording::PackMember member{0, is_final};
    copy_used_part(file, [&](const Header& header, std::span<const std::byte> piece) {
        member.size = header.used;
        write_at(end, piece);
        end += piece.size();
    });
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
    check(!durable_ || fdatasync(fd_) == 0);
    recording::PackHeader header = header_;
    header.committed = end_;
    write_at(0, std::as_bytes(std::span(&header, 1)));
    header_ = header;
    check(!durable_ || fdatasync(fd_) == 0);
    for (const fs::path& file : std::exchange(obsolete_, {}))
        unlink(file.c_str());
}

} // namespace iogauge::cli
