// The memory that a job's recordings may hold on one node. Its processes keep count together, in one small file that
// they all map. Safe in any thread and any signal handler.
#pragma once

#include "core/base/arena.hpp"

#include <string_view>

namespace iogauge::recording {

// The budget's file is this and the host's name. It is no part of the recording.
inline constexpr std::string_view budget_prefix = ".budget@";

// The file's contents. All zeroes is a valid state, so the first process only has to create the file, and the others
// need not wait for it to fill anything in.
struct SharedBudget {
    uint64_t default_limit; // 0 until the first process has worked it out
    uint64_t used;
    uint64_t since_compaction; // the bytes of files that have grown or ended since the last compaction began
    uint32_t is_in_memory;     // the recording's directory
    uint32_t has_compactor;
    uint32_t compactions_asked;
    uint32_t compactions_done;
    uint64_t programs_started;
    uint64_t first_pid; // Its first file takes the totals of programs that can create no file at all.
    // A pid in the top 24 bits, and below it the number in the name of that pid's next file.
    uint64_t next_images[64];
    // A pid in the top 24 bits, and below it the KiB that its process holds only while it runs.
    uint64_t holders[400];
    uint32_t stored_schema; // the checksum of a schema that one of the node's files already holds
    uint32_t serves_several_recordings;
    // The numbering of the files, which works only while the budget serves one recording. See Header::series.
    uint32_t series;
    uint32_t last_serial;
    uint32_t described_devices[64]; // see library/runtime/devices.hpp
    uint32_t pid_namespace;         // of the first process
    uint32_t has_several_namespaces;
    // For processes that count the whole job; see job_totals.hpp. Files are being removed while the two counts differ.
    uint32_t has_job_readers;
    uint32_t removals_begun;
    uint32_t removals_ended;
    uint32_t has_lost_totals;
};
static_assert(sizeof(SharedBudget) <= 4096);

// The kinds of detail that stop being recorded as the budget runs low. That leaves some of it for the totals of new
// threads and processes.
enum class Detail : uint8_t { trace, files };

// One process's share. All zeroes has no limit but that of the address space.
class Budget final : public MemoryAccount {
public:
    // `path` is the budget's file. A `limit` of 0 asks for the default.
    bool open(const char* path, uint64_t limit);
    void close();
    [[nodiscard]] SharedBudget* shared() const { return shared_; }
    [[nodiscard]] bool is_in_memory() const { return shared_ && shared_->is_in_memory != 0; }

    // For a new program, and for a forked child.
    void begin(int pid);
    // Before a new file is made. Waits only if `iogauge run` is behind with the processes that have ended.
    void await_compaction();
    // Gives back what the process holds only while it runs, or takes it again after an exec that failed.
    void set_running(bool is_running, uint64_t stored_bytes);

    // Address space. False if the process has had its share.
    bool take_addresses(uint64_t bytes);
    void return_addresses(uint64_t bytes) { fetch_add(mapped_, -bytes); }
    // For a file in memory, which outlasts its process. False if that is more than is left, unless `is_needed`.
    bool take_stored(uint64_t bytes, bool is_needed = false);
    void return_stored(uint64_t bytes);
    // For the mapped pages of a file on disk. Negative to give some back.
    bool take_working(int64_t bytes);

    [[nodiscard]] bool allows(Detail detail);
    [[nodiscard]] bool lacks_addresses_for(Detail detail) const;

    // Where the search for a free name starts, so that a chain of execs does not try all its earlier names again.
    [[nodiscard]] uint64_t next_image(int pid) const;
    void note_image(int pid, uint64_t image);

    // Frees the shares of processes that were killed.
    void reclaim();
    // For the compactor after a round, which began when `since_compaction` was `bytes`.
    void note_compacted(uint64_t bytes);

private:
    void ask_for_compaction();
    void add_block(size_t bytes);
    void publish_working();
    void note_compactable(uint64_t bytes);
    void note_shortage();

    SharedBudget* shared_ = nullptr;
    uint64_t limit_ = 0;
    uint64_t address_limit_ = 0; // 0 until it has been asked for
    uint64_t mapped_ = 0;
    uint64_t working_ = 0;
    uint64_t* holder_ = nullptr;
    uint64_t unlisted_holder_ = 0; // when all are taken
    uint32_t shortages_ = 0;
    int pid_ = 0;
    bool has_ended_ = false;
};

} // namespace iogauge::recording
