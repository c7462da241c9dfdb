#include "core/base/memory_limits.hpp"

#include "core/base/proc.hpp"
#include "core/base/text.hpp"

#include <climits>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>

namespace iogauge {
namespace {

constexpr uint64_t share = 20;

// Returns the lowest limit in `file` among a cgroup and its ancestors. In a container, only the root cgroup may be
// visible.
uint64_t least_limit(std::string_view mount, std::string_view group, std::string_view file) {
    MappedVector<char> path;
    uint64_t least = UINT64_MAX;
    while (path.grow_to(PATH_MAX)) {
        const ProcFile limit((TextBuilder(path.items()) << mount << group << "/" << file).c_str());
        std::string_view text = limit.text();
        least = std::min(least, parse_count(take_line(text)).value_or(UINT64_MAX));
        if (group.find('/') == std::string_view::npos)
            break;
        group.remove_suffix(group.size() - group.rfind('/'));
    }
    return least;
}

uint64_t cgroup_limit() {
    const ProcFile groups(ProcFile::own_process, "cgroup");
    uint64_t least = UINT64_MAX;
    for (std::string_view rest = groups.text(); !rest.empty();) {
        std::string_view line = take_line(rest);
        line.remove_prefix(line.find(':') + 1);
        if (consume(line, ":")) // version 2
            least = std::min(least, least_limit("/sys/fs/cgroup", line, "memory.max"));
        else if (consume(line, "memory:"))
            least = std::min(least, least_limit("/sys/fs/cgroup/memory", line, "memory.limit_in_bytes"));
    }
    return least;
}

} // namespace

std::optional<uint64_t> size_of_memory_file_system(const char* path) {
    struct statfs system {};
    if (kernel::call(SYS_statfs, path, &system) != 0 || (system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC))
        return std::nullopt;
    return system.f_blocks != 0 ? system.f_blocks * system.f_bsize : UINT64_MAX;
}

uint64_t default_memory_budget(const char* path) {
    struct sysinfo node {};
    const uint64_t memory = kernel::call(SYS_sysinfo, &node) == 0 ? node.totalram * node.mem_unit : UINT64_MAX;
    return std::min(std::min(memory, cgroup_limit()) / share,
                    size_of_memory_file_system(path).value_or(UINT64_MAX) / 4);
}

uint64_t address_space_budget() {
    uint64_t least = UINT64_MAX;
    for (const int resource : {RLIMIT_AS, RLIMIT_DATA})
        if (rlimit limit{}; kernel::call(SYS_prlimit64, 0, resource, nullptr, &limit) == 0)
            least = std::min<uint64_t>(least, limit.rlim_cur);
    return least / share;
}

} // namespace iogauge
