#include "library/runtime/devices.hpp"

#include "core/base/hash.hpp"
#include "core/recording/mounts.hpp"
#include "library/runtime/process.hpp"

namespace iogauge::runtime {
namespace {

// Several recordings can share one budget file, and one that a user has emptied still has it. So an entry also stands
// for the recording's directory and for the process group.
uint32_t shared_key(const recording::Store& store, uint32_t device) {
    uint64_t hash = hash_in(device, kernel::may_call(SYS_getpgid) ? kernel::call(SYS_getpgid, 0) : 0);
    const std::string_view path = store.path();
    for (const char letter : std::string_view(path.data(), path.rfind('/') + 1))
        hash = hash_in(hash, letter);
    return static_cast<uint32_t>(hash) | 1;
}

uint32_t& shared_entry(recording::SharedBudget& node, uint32_t key) {
    return node.described_devices[key / 2 % std::size(node.described_devices)];
}

void store_mounts_of(recording::Store& store, std::string_view table, uint32_t device, std::string_view path) {
    constexpr int most_bind_mounts = 16;
    int found = 0;
    recording::MountLine holder;
    while (!table.empty()) {
        const recording::MountLine mount = recording::take_mount_line(table);
        if (mount.device == device && ++found <= most_bind_mounts)
            append_mount(store, mount);
        if (recording::is_within(path, mount.point) && mount.point.size() >= holder.point.size())
            holder = mount;
    }
    // These two give their files devices that the table does not list.
    if (found == 0 && (holder.type == "btrfs" || holder.type == "overlay"))
        append_mount(store, {device, holder.point, holder.type});
}

} // namespace

void Devices::add(Process& process, uint32_t device, const char* path) {
    const recording::Store& store = process.store;
    if (device == 0 || store.path()[0] == '\0' || store.is_spilling())
        return;
    for (uint32_t& known : added_) {
        if (load(known) == device)
            return;
        if (load(known) == 0 && replace_if(known, 0, device))
            break;
    }
    const uint32_t key = shared_key(store, device);
    if (recording::SharedBudget* node = store.budget.shared(); node && load(shared_entry(*node, key)) == key)
        return;
    for (Pending& entry : pending_) {
        if (replace_if(entry.device, 0, device))
            entry.path = path;
        if (entry.device == device)
            break;
    }
    if (process.inspector().may_open_files())
        store_mounts(process);
}

void Devices::store_mounts(Process& process) {
    recording::Store& store = process.store;
    if (std::ranges::none_of(pending_, &Pending::device) || !store.budget.allows(recording::Detail::files))
        return;
    const kernel::SignalsBlocked blocked;
    const ProcFile table = process.inspector().mounts();
    for (Pending& entry : pending_) {
        const uint32_t device = exchange(entry.device, 0);
        if (device == 0 || table.error() != 0)
            continue;
        store_mounts_of(store, table.text(), device, entry.path ? entry.path : "");
        const uint32_t key = shared_key(store, device);
        if (recording::SharedBudget* node = store.budget.shared())
            iogauge::store(shared_entry(*node, key), key);
    }
}

} // namespace iogauge::runtime
