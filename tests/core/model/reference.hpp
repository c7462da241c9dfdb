// Darshan's POSIX counters, worked out the slow way from a log of all calls. It shares no code with the product.
#pragma once

#include "step.hpp"

#include <algorithm>
#include <fcntl.h>
#include <map>
#include <memory>
#include <set>
#include <vector>

namespace iogauge::test {

// A successful call. A transfer has its true offset and size.
struct Logged : Step {
    bool is_rename_target = false;
};

// As much of the kernel as decides a call's result and offset.
class Simulation {
public:
    std::vector<Step> script;
    std::vector<Logged> log;

    [[nodiscard]] bool is_open(int handle) const { return descriptions_.contains(handle); }

    void add(Step step) {
        if (!script.empty() && script.back().process != step.process)
            descriptions_.clear();
        Logged call{step};
        const bool by_name = step.op == Op::open || step.op == Op::stat || step.op == Op::rename;
        step.result = by_name ? call_by_name(call) : is_open(step.handle) ? call_by_handle(call) : -1;
        script.push_back(step);
        if (step.result >= 0 && step.op != Op::rename)
            log.push_back(call);
    }

private:
    struct Description {
        int file; // the name that it was opened by
        std::shared_ptr<int64_t> size;
        bool appends;
        int64_t position;
    };

    int64_t call_by_name(const Logged& call) {
        if (call.op == Op::open && (call.flags & O_CREAT) != 0)
            sizes_.try_emplace(call.file, std::make_shared<int64_t>(0));
        if (!sizes_.contains(call.file))
            return -1;
        const std::shared_ptr<int64_t> size = sizes_[call.file];
        if (call.op == Op::open) {
            *size = (call.flags & O_TRUNC) != 0 ? 0 : *size;
            descriptions_[call.handle] =
                std::make_shared<Description>(Description{call.file, size, (call.flags & O_APPEND) != 0, 0});
        } else if (call.op == Op::rename) {
            sizes_.erase(call.file);
            sizes_[call.other] = size;
            log_rename(call);
        }
        return 0;
    }

    void log_rename(Logged call) {
        const auto made_a_record = [&](const Logged& old) {
            return old.process == call.process && old.file == call.file;
        };
        if (std::ranges::none_of(log, made_a_record))
            return;
        log.push_back(call);
        std::swap(call.file, call.other);
        call.is_rename_target = true;
        log.push_back(call);
    }

    int64_t call_by_handle(Logged& call) {
        const std::shared_ptr<Description> description = descriptions_[call.handle];
        call.file = description->file;
        if (call.op == Op::read || call.op == Op::write)
            return transfer(call, *description);
        if (call.op == Op::seek)
            return description->position = call.offset;
        if (call.op == Op::close)
            descriptions_.erase(call.handle);
        else if (call.op == Op::dup)
            descriptions_[call.other] = description;
        else if (call.op == Op::setfl)
            description->appends = (call.flags & O_APPEND) != 0;
        else if (call.op == Op::resize)
            *description->size = call.size;
        return 0;
    }

    static int64_t transfer(Logged& call, Description& description) {
        int64_t& file_size = *description.size;
        const bool moves_position = call.offset == at_position;
        if (call.op == Op::write && description.appends)
            call.offset = file_size;
        else if (moves_position)
            call.offset = description.position;
        if (call.op == Op::read)
            call.size = std::clamp<int64_t>(file_size - call.offset, 0, call.size);
        else if (call.size > 0)
            file_size = std::max(file_size, call.offset + call.size);
        if (moves_position && call.size > 0)
            description.position = call.offset + call.size;
        return call.size;
    }

    std::map<int, std::shared_ptr<int64_t>> sizes_;            // by name
    std::map<int, std::shared_ptr<Description>> descriptions_; // by handle
};

// One file's counters over the given calls, without the prefix POSIX_. What is absent is 0.
class Reference {
public:
    std::map<std::string, int64_t> counters;
    // A merged record may have any thread's value.
    std::set<int> modes;
    std::set<int> renamed_from;
    int dropped_sizes = 0;
    int dropped_strides = 0;

    Reference(const std::vector<Logged>& calls, int64_t file_alignment) : file_alignment_(file_alignment) {
        std::map<std::pair<int, int>, Thread> threads;
        for (const Logged& call : calls)
            count(call, threads[{call.process, call.thread}]);
        Table sizes;
        Table strides;
        for (const auto& [id, thread] : threads) {
            for (const auto& [value, times] : thread.sizes)
                sizes[value] += times;
            for (const auto& [value, times] : thread.strides)
                strides[value] += times;
            if (thread.mode != 0)
                modes.insert(thread.mode);
            if (!thread.renamed_from.empty())
                renamed_from.insert(thread.renamed_from.front());
        }
        rank_values(sizes, "ACCESS");
        rank_values(strides, "STRIDE");
        counters["MEM_ALIGNMENT"] = 8;
        counters["FILE_ALIGNMENT"] = file_alignment;
    }

private:
    using Table = std::map<int64_t, int64_t>;
    struct Thread {
        std::map<Op, int64_t> last;
        std::vector<Op> directions;
        Table sizes;
        Table strides;
        int mode = 0;
        std::vector<int> renamed_from;
    };

    void count(const Logged& call, Thread& thread) {
        static const std::multimap<Op, std::string> plain_counts{
            {Op::open, "OPENS"},   {Op::dup, "OPENS"},   {Op::dup, "DUPS"},        {Op::read, "READS"},
            {Op::write, "WRITES"}, {Op::seek, "SEEKS"},  {Op::stat, "STATS"},      {Op::fstat, "STATS"},
            {Op::map, "MMAPS"},    {Op::sync, "FSYNCS"}, {Op::datasync, "FDSYNCS"}};
        for (const auto& [op, counter] : plain_counts)
            counters[counter] += op == call.op;
        if (call.op == Op::open || call.op == Op::close)
            thread.last.clear();
        if (call.op == Op::open && (call.flags & O_CREAT) != 0)
            thread.mode = call.mode;
        if (call.op == Op::rename)
            ++counters[call.is_rename_target ? "RENAME_TARGETS" : "RENAME_SOURCES"];
        if (call.is_rename_target)
            thread.renamed_from.push_back(call.other);
        if (call.op == Op::read || call.op == Op::write)
            count_transfer(call, thread);
    }

    void count_transfer(const Logged& call, Thread& thread) {
        static const std::map<int64_t, std::string> buckets{
            {100, "0_100"}, {1024, "100_1K"}, {10'240, "1K_10K"}, {102'400, "10K_100K"}, {1'048'576, "100K_1M"}};
        const std::string verb = call.op == Op::read ? "READ" : "WRITE";
        const std::string done = call.op == Op::read ? "READ" : "WRITTEN";
        int64_t& last = thread.last[call.op];
        counters["BYTES_" + done] += call.size;
        if (call.size > 0)
            counters["MAX_BYTE_" + done] = std::max(counters["MAX_BYTE_" + done], call.offset + call.size - 1);
        counters["SEQ_" + verb + "S"] += call.offset > last;
        counters["CONSEC_" + verb + "S"] += call.offset == last + 1;
        counters["RW_SWITCHES"] += !thread.directions.empty() && thread.directions.back() != call.op;
        counters["MEM_NOT_ALIGNED"] += call.shift % 8 != 0;
        counters["FILE_NOT_ALIGNED"] += call.offset % file_alignment_ != 0;
        ++counters["SIZE_" + verb + "_" + buckets.lower_bound(call.size)->second];
        dropped_sizes += !admit(thread.sizes, call.size);
        dropped_strides += !admit(thread.strides, call.offset > last && last != 0 ? call.offset - last - 1 : 0);
        last = call.offset + call.size - 1;
        thread.directions.push_back(call.op);
    }

    static bool admit(Table& table, int64_t value) {
        if (table.size() == 32 && !table.contains(value))
            return false;
        ++table[value];
        return true;
    }

    void rank_values(const Table& table, const std::string& kind) {
        std::set<std::pair<int64_t, int64_t>, std::greater<>> ranked;
        for (const auto& [value, times] : table)
            if (value != 0)
                ranked.emplace(times, value);
        const std::string value_suffix = "_" + kind;
        for (int place = 1; place <= 4 && !ranked.empty(); ++place, ranked.erase(ranked.begin())) {
            const std::string prefix = kind + std::to_string(place);
            counters[prefix + "_COUNT"] = ranked.begin()->first;
            counters[prefix + value_suffix] = ranked.begin()->second;
        }
    }

    int64_t file_alignment_;
};

} // namespace iogauge::test
