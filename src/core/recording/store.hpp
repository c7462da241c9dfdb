// The writer: appends records to a mapped file, or to anonymous memory. Safe in any thread and any signal handler.
#pragma once

#include "core/base/job_place.hpp"
#include "core/recording/budget.hpp"
#include "core/recording/layout.hpp"

#include <climits>
#include <string_view>

namespace iogauge::recording {

struct ProcessAccount;

struct Identity {
    Source source = Source::replacement;
    Level level = Level::time;
    int pid = 0;
    int parent_pid = 0;
    JobPlace place{};
    std::string_view program;
    uint64_t memory_budget = 0; // 0 for the default
    uint32_t traits = 0;
    // In both, each word has its NUL.
    std::string_view command_line = {};
    std::string_view job_variables = {};
};

// As it stands in headers and file names.
void host_name(std::span<char> name);

// Takes lines of /proc/PID/maps off `maps`, up to the next that names a recording's file.
std::optional<std::string_view> take_mapped_recording(std::string_view& maps);
// 0 unless the header is that of the launcher `pid`.
int command_started_by(const Header& header, int pid);

// All zeroes is a closed store, so that one in static memory costs no page until it is used.
class Store {
public:
    static constexpr int over_budget = ENOBUFS;

    // Each returns 0 or an errno value, which is `over_budget` if the budget does not allow a new file. After a
    // failure the store is closed. Mappings of an earlier use are left alone, since a forked child still reads its
    // parent's file names from them.
    int create_in(std::string_view directory, const Identity& identity);
    int create_as(std::string_view path, const Identity& identity);
    int create_anonymous(const Identity& identity);
    // Shares the totals of another's file, for a process that cannot have its own. Nothing can be appended.
    // `cause` is the error that kept it from having one.
    int spill_into(std::string_view path, int cause);
    // The same for a forked child, with the file that it has inherited. Makes no system call.
    void spill_into_inherited(Header& parents, int cause);
    // Opens another process's file for `reach`, read-only.
    int observe(std::string_view path);

    // Only for a store that nothing uses any more.
    void close();

    [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(segments_[0]); }
    [[nodiscard]] Totals& shared_totals() const;
    // Null unless the store has a file of its own.
    [[nodiscard]] ProcessAccount* account() const { return account_; }
    [[nodiscard]] bool is_spilling() const { return spilling_; }
    [[nodiscard]] const char* path() const { return path_; }
    [[nodiscard]] bool is_open() const { return segments_[0] != nullptr; }

    // The memory at an offset below `header().used`, or null if an observed file cannot be mapped that far.
    const std::byte* reach(uint64_t offset);

    // Zeroed memory for one record's payload, or null if the recording cannot grow.
    void* append(Kind kind, size_t size, uint32_t thread = 0, uint32_t subject = 0);

    template <class T>
    T* append(Kind kind, uint32_t thread = 0, uint32_t subject = 0) {
        return static_cast<T*>(append(kind, sizeof(T), thread, subject));
    }

    // The texts, each with its NUL. Cut short if they are too long for a record.
    void append_text(Kind kind, std::string_view first, std::string_view second = {});

    void note(Note note) const { set_bits(header().notes, note); }
    void withdraw(Note note) const { clear_bits(header().notes, note); }
    void note_end(Ending ending, int code);
    // If somebody has removed the file, writes it again from its mapping, with a note that says so.
    void restore_if_removed();
    // Whether the budget allows one more file's name or counters. If not, the recording says so.
    [[nodiscard]] bool has_budget_for_files();
    // Grows the file now, because the program is about to forbid the system calls that growing needs.
    void grow_ahead();

    template <class Visit>
    void for_each_mapping(Visit visit) const {
        for (Segment segment = Segment::holding(0); segment.index < Segment::most && segments_[segment.index];
             segment = Segment::holding(segment.end()))
            visit(segments_[segment.index], segment.size);
    }

    // The longer the process has run, the better the rate of its clock is known.
    void refine_clock() const;

    Budget budget;

private:
    void open_budget(std::string_view directory, const Identity& identity);
    [[nodiscard]] bool is_in_memory() const { return path_[0] != '\0' && budget.is_in_memory(); }
    [[nodiscard]] uint64_t price_of(uint64_t bytes) const;
    bool take_from_budget(uint64_t addresses, uint64_t price);
    void return_to_budget(uint64_t addresses, uint64_t price);
    void grow_once(const Segment& segment);
    void add_segment(const Segment& segment);
    void begin_spilling(int cause);
    void forget();
    int begin(const Identity& identity, int open_flags);
    void describe_process(const Identity& identity);
    void store_schema_once(const Identity& identity);
    int open_foreign(std::string_view path, bool writable);
    int map_foreign(const Segment& segment, bool writable);
    int map_file(long fd, const Segment& segment);
    int map_segment(const Segment& segment, int open_flags);
    int extend_mapping(const Segment& segment);
    void reserve_second_half();
    std::byte* grow(const Segment& segment);

    ClockPair origin_;
    ProcessAccount* account_ = nullptr;
    uint64_t inode_ = 0;
    bool spilling_ = false;
    uint32_t growing_ = 0; // odd while a thread is growing the file
    Note why_full_ = {};
    uint64_t counter_bytes_ = 0; // of a file on disk: what has been taken from the budget
    bool half_reserved_ = false; // of the first segment, which is enough for most processes
    uint32_t last_thread_ = 0;   // to have appended a record
    uint32_t failed_growths_ = 0;
    char host_[sizeof(Header::host)] = {}; // of a recording that has a file
    char path_[PATH_MAX] = {};
    std::byte* segments_[Segment::most] = {};
};

} // namespace iogauge::recording
