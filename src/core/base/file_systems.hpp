// The kinds of file system that iogauge treats specially, by the type that statfs gives.
#pragma once

#include <algorithm>
#include <cstdint>

namespace iogauge {

constexpr uint32_t lustre_file_system = 0x0bd00bd0;

// On these, a call may have to wait for a server or for another node's lock.
constexpr uint32_t network_file_systems[] = {
    lustre_file_system,
    0x6969,     // NFS
    0x47504653, // GPFS
    0x19830326, // BeeGFS
    0xaad7aaea, // PanFS
    0x00c36400, // Ceph
    0x20030528, // OrangeFS
    0x18031977, // WekaFS
    0xbeefdead, // StorNext
    0x01161970, // GFS2
    0x7461636f, // OCFS2
    0xff534d42, // CIFS
    0xfe534d42, // SMB2
    0x5346414f, // OpenAFS
    0x6b414653, // kAFS
    0x01021997, // 9p
    0x65735546, // FUSE, as for DAOS, GlusterFS and sshfs
};

// On these, a read or write of a regular file ends by itself, and no signal that is handled interrupts it.
constexpr uint32_t local_file_systems[] = {
    0xef53,     // ext2, ext3 and ext4
    0x58465342, // XFS
    0x9123683e, // Btrfs
    0xf2f52010, // F2FS
    0x01021994, // tmpfs
};

constexpr bool is_local_file_system(int64_t type) {
    return std::ranges::count(local_file_systems, static_cast<uint32_t>(type)) != 0;
}

constexpr bool is_network_file_system(int64_t type) {
    return std::ranges::count(network_file_systems, static_cast<uint32_t>(type)) != 0;
}

} // namespace iogauge
