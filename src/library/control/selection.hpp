// The records of a live recording that an event reads: those of one thread or all, and of the files that match a glob.
// Nothing here allocates from the heap, since PAPI also reads inside signal handlers.
#pragma once

#include "core/base/mapped_vector.hpp"
#include "core/model/event.hpp"
#include "core/recording/parts.hpp"
#include "core/recording/store.hpp"
#include "library/control/event_name.hpp"

namespace iogauge::control {

class Selection {
public:
    static constexpr uint32_t all_threads = UINT32_MAX;

    Selection(const char* glob, const char* dataset_glob) : glob_(glob), dataset_glob_(dataset_glob) {}

    void need(const EventRequest& request) {
        needs_ |= request.needs();
        limits_totals_ |= glob_[0] != '\0' && request.event->formula().of_totals != nullptr;
    }
    // Starts over on `store`, for the thread slot with this index. Its file parts begin at the offset `own_parts`.
    void bind(recording::Store& store, uint32_t thread, uint64_t own_parts);

    // Takes in what was appended since the last time, and merges the files' counters.
    IOGAUGE_INLINE void refresh() {
        if (!only_totals_)
            scan_and_merge();
    }

    [[nodiscard]] IOGAUGE_INLINE uint64_t sum(uint64_t (*formula)(const Totals&)) const {
        if (only_totals_)
            return formula(*only_totals_);
        if (glob_[0] != '\0')
            return formula(matching_totals_);
        uint64_t result = 0;
        for (const Totals* totals : totals_.items())
            result += formula(*totals);
        return result;
    }

    // For the events that are no formula over totals.
    [[nodiscard]] uint64_t value(const Event& event) const;

    // False if calls that belong here may have gone elsewhere.
    [[nodiscard]] IOGAUGE_INLINE bool is_complete(const EventRequest& request) const {
        const Event& event = *request.event;
        return !out_of_memory_ && (request.needs() & lost_) == 0 && !(datasets_unseen_ && request.is_of_datasets()) &&
               !(mpi_bytes_lost_ && event.family == Family::mpi && event.unit == Unit::bytes);
    }
    [[nodiscard]] const Totals* only_totals() const { return only_totals_; }
    [[nodiscard]] bool has_globs_of(const EventRequest& request) const {
        return std::strcmp(glob_, request.glob) == 0 && std::strcmp(dataset_glob_, request.dataset_glob) == 0;
    }

private:
    struct Part {
        recording::Record record;
        const recording::NameRecord* name;
    };

    void scan_and_merge();
    bool take(const recording::Record& record);
    [[nodiscard]] bool is_wanted(uint32_t thread) const {
        return thread < wanted_threads_.size() && wanted_threads_[thread];
    }
    bool take_part(const recording::Record& record);
    void merge_files();
    void merge_matching_totals();
    TopFour rank(ValueTable table);

    const Totals* only_totals_ = nullptr; // set when one thread's totals are all there is to read
    const char* glob_;
    const char* dataset_glob_;
    uint16_t needs_ = 0;
    bool limits_totals_ = false; // some event is a formula over totals, and has a path
    bool out_of_memory_ = false;
    bool mpi_bytes_lost_ = false;
    bool datasets_unseen_ = false;
    MappedVector<recording::Record> mpi_processes_;
    uint16_t lost_ = 0; // Needs
    recording::Store* store_ = nullptr;
    uint32_t thread_ = all_threads;
    uint64_t scanned_ = 0;
    uint64_t own_parts_ = 0;
    MappedVector<const Totals*> totals_;
    MappedVector<bool> wanted_threads_;
    MappedVector<recording::Record> names_; // by file number
    MappedVector<Part> parts_;
    MappedVector<recording::Record> mpi_calls_;
    MappedVector<ValueCount> values_;
    MappedVector<Part> file_totals_;
    Totals matching_totals_; // of the files that match the glob
    FileCounters counters_;
    FileRankings rankings_;
};

// The slot that a thread has in a recording, or 0.
uint32_t slot_of_thread(recording::Store& store, int tid, const recording::ThreadRecord** record);

} // namespace iogauge::control
