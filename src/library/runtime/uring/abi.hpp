// The kernel's interface for io_uring. The headers of older systems lack it, or its newer parts.
#pragma once

#include <cstdint>

namespace iogauge::runtime::uring {

struct Submission {
    uint8_t opcode;
    uint8_t flags;
    uint16_t priority;
    int32_t fd;
    uint64_t offset; // or a second address
    uint64_t address;
    uint32_t length;
    uint32_t operation_flags;
    uint64_t user_data;
    uint16_t buffer_index;
    uint16_t personality;
    uint32_t file_index; // 1 plus the registered file that it makes or closes; or the input of a splice
    uint64_t third_address;
    uint64_t unused;
};
static_assert(sizeof(Submission) == 64);

enum SubmissionFlag : uint8_t {
    on_registered_file = 1 << 0,
    linked = 1 << 2 | 1 << 3,
    skips_success = 1 << 6,
};

struct Completion {
    uint64_t user_data;
    int32_t result;
    uint32_t flags;
};

enum CompletionFlag : uint32_t { more_follow = 1 << 1, is_notification = 1 << 3 };

enum SetupFlag : uint32_t {
    kernel_polls = 1 << 1,
    large_submissions = 1 << 10,
    large_completions = 1 << 11,
    in_own_memory = 1 << 14,
    has_no_descriptor = 1 << 15,
    has_no_array = 1 << 16,
    known_setup_flags = (1 << 18) - 1,
};

struct Parameters {
    uint32_t submissions;
    uint32_t completions;
    uint32_t flags;
    uint32_t polling[2];
    uint32_t features;
    uint32_t unused[4];
    struct {
        uint32_t head, tail, mask, entries, flags, dropped, array, unused[3];
    } submission_offsets;
    struct {
        uint32_t head, tail, mask, entries, overflow, completions, unused[4];
    } completion_offsets;
};
static_assert(sizeof(Parameters) == 120);

inline constexpr uint32_t has_single_mapping = 1; // among the features

// The offsets for mmap, in the order of `Area`.
enum Area : uint8_t { submission_ring, completion_ring, submission_entries };
inline constexpr uint64_t area_spacing = 0x8000000;

inline constexpr uint32_t enters_registered_ring = 1 << 4;
inline constexpr uint32_t registers_on_registered_ring = 1U << 31;

enum Registration : uint8_t {
    register_files = 2,
    unregister_files = 3,
    update_files = 6,
    register_tagged_files = 13,
    update_tagged_files = 14,
    register_rings = 20,
    resize_rings = 33,
};

// The start of the argument of most registrations.
struct Resources {
    uint32_t number; // the first index; or the count, for `register_tagged_files`
    uint32_t flags;
    uint64_t data;
};

inline constexpr int keeps_file = -2; // in an update
inline constexpr uint32_t any_free_index = ~0U;

enum class Opcode : uint8_t {
    readv = 1,
    writev = 2,
    fsync = 3,
    read_fixed = 4,
    write_fixed = 5,
    sync_file_range = 8,
    sendmsg = 9,
    recvmsg = 10,
    accept = 13,
    link_timeout = 15,
    fallocate = 17,
    openat = 18,
    close = 19,
    files_update = 20,
    statx = 21,
    read = 22,
    write = 23,
    fadvise = 24,
    send = 26,
    recv = 27,
    openat2 = 28,
    splice = 30,
    tee = 33,
    renameat = 35,
    unlinkat = 36,
    mkdirat = 37,
    symlinkat = 38,
    linkat = 39,
    msg_ring = 40,
    fsetxattr = 41,
    setxattr = 42,
    fgetxattr = 43,
    getxattr = 44,
    socket = 45,
    uring_cmd = 46,
    send_zc = 47,
    sendmsg_zc = 48,
    read_multishot = 49,
    fixed_fd_install = 54,
    ftruncate = 55,
    recv_zc = 58,
    readv_fixed = 60,
    writev_fixed = 61,
    first_unknown = 62,
};

} // namespace iogauge::runtime::uring
