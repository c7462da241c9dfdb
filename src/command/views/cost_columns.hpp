// The columns that files, folders and file systems have in common.
#pragma once

#include "command/views/gaps.hpp"

namespace iogauge::report {

// An `Item` has a `cost()`, and a `gap()` that says why that may be too low.
template <class Item>
class CostColumns {
public:
    CostColumns(TableOf<Item>& table, const analysis::Job& job) : table_(table), job_(job) {}

    // `which` says which reads and writes count, as in "Successful".
    void add_transfers(const std::string& which) {
        add_transfer("bytes_read", Type::bytes, "Bytes read from the kernel", &Cost::bytes, reading);
        add_transfer("bytes_written", Type::bytes, "Bytes written to the kernel", &Cost::bytes, writing);
        add_transfer("reads", Type::count, which + " reads that reached the kernel", &Cost::calls, reading);
        add_transfer("writes", Type::count, which + " writes that reached the kernel", &Cost::calls, writing);
    }

    void add_opens() {
        table_.add("opens", Type::count, "Opens by name, of descriptors and streams",
                   [](const Item& item) { return item.cost().opens; });
    }

    void add_metadata_calls() {
        const char* gap = job_.holds.operations ? nullptr : "the input holds only some kinds of them by file";
        table_.add("metadata_calls", Type::count, "All other calls but syncs, failed ones included",
                   [gap](const Item& item) { return at_least(item.cost().metadata_calls, gap); });
    }

    void add_seconds() {
        table_.add(
            "seconds", Type::seconds, "Summed time in transfers, syncs and metadata calls",
            [](const Item& item) { return at_least(Seconds{item.cost().time}, gap_in_time(item.cost())); },
            job_.is_timed());
    }

    void add_bytes_mapped() {
        table_.add(
            "bytes_mapped", Type::bytes, "The size of its mappings",
            [](const Item& item) { return item.cost().mapped_bytes; }, job_.holds.sync_time_and_mappings);
    }

private:
    using Cost = analysis::Cost;

    void add_transfer(const char* name, Type type, const std::string& description, ByDirection<uint64_t> Cost::*amounts,
                      Direction direction) {
        const auto get = [=](const Item& item) {
            const char* gap = gap_in_transfers(item.cost());
            return at_least((item.cost().*amounts)[direction], gap ? gap : item.gap());
        };
        table_.add(name, type, description, get).bounds = Bounds::written_unless_zero;
    }

    TableOf<Item>& table_;
    const analysis::Job& job_;
};

// `bandwidth_of` is a function of an item.
template <class Item, class Get>
void add_bandwidth_columns(TableOf<Item>& table, const analysis::Job& job, Get bandwidth_of) {
    for (const Direction direction : directions) {
        const auto get = [=](const Item& item) {
            const analysis::Bandwidth bandwidth = std::invoke(bandwidth_of, item);
            return applicable_if(bandwidth.bytes[direction] != 0, bandwidth.bytes_per_second(direction));
        };
        table.add(direction == reading ? "read_bytes_per_second" : "write_bytes_per_second", Type::rate,
                  direction == reading ? "The [bandwidth](../guides/bandwidth.md) of its reads, if it has any"
                                       : "The same for its writes",
                  get, job.is_timed() && job.holds.file_counters);
    }
}

// `cost_of` is a function of an item.
template <class Item, class Get>
void add_mapping_columns(TableOf<Item>& table, const analysis::Job& job, Get cost_of) {
    const auto brought_in = [=, &job](const Item& item) {
        const analysis::Cost& cost = std::invoke(cost_of, item);
        return at_least(cost.brought_in, cost.mapped_bytes + cost.brought_in != 0 ? gap_in_mappings(job) : nullptr);
    };
    const auto fault_time = [=, &job](const Item& item) {
        return at_least(Seconds{std::invoke(cost_of, item).fault_time}, gap_in_faults(job));
    };
    table
        .add("bytes_brought_in", Type::bytes, "Bytes that were [brought into mappings](../guides/mappings.md)",
             brought_in, job.holds.brought_in && job.has_counts())
        .bounds = Bounds::written_unless_zero;
    table
        .add("fault_seconds", Type::seconds, "With `--faults`: summed time in the page faults of mappings", fault_time,
             job.holds.faults)
        .bounds = Bounds::written_unless_zero;
}

// These are for the text of all three.
inline std::vector<Pick> cost_picks(const analysis::Job& job) {
    return {{"seconds", "summed time"},
            {"bytes_read", "read"},
            {"bytes_written", "written"},
            {"reads"},
            {"writes"},
            {"opens"},
            {"bytes_mapped", "mapped", job.totals.mapped_bytes != 0},
            {"bytes_brought_in", "brought in", job.totals.mapped_bytes != 0 && job.holds.brought_in},
            {"fault_seconds", "in faults", job.holds.faults}};
}

// Text can mark a lower bound, and does so for bytes beside which others may have moved through a mapping.
inline const char* gap_from_mapping(const analysis::Cost& cost) {
    return cost.mapped_bytes != 0 ? "it was mapped" : nullptr;
}

} // namespace iogauge::report
