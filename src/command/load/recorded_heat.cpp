#include "command/load/recorded_heat.hpp"

#include "command/load/recorded_file_systems.hpp"

namespace iogauge::analysis {
namespace {

using recording::Kind;
using recording::Record;

// Version 2 kept one such map for each thread, with bytes alone.
struct ThreadHeat {
    Heat head;
    ByDirection<uint64_t> filed;
    std::array<ByDirection<uint64_t>, Heat::most_bins> bins;
};

struct DeviceHeat {
    Heat head;
    std::array<Traffic, Heat::most_bins> bins;
};

// One thread's calls on one device.
struct Row {
    Traffic unplaced;
    std::optional<Interval> open_bin; // in ticks since the program's start
};

class HeatReader {
public:
    HeatReader(const recording::ProcessFile& file, const Timebase& timebase,
               const std::function<void(DeviceKey, Interval, const Traffic&)>& visit)
        : file_(file), timebase_(timebase),
          visit_(visit), life_{0, Interval{file.header.start_ticks, file.header.end_ticks}.length()} {
        const Operations operations = operations_in(file.totals);
        for (const IoOperation operation : io_operations)
            add_sums(unplaced_, Traffic::of(operation, operations[operation].calls, operations[operation].bytes));
    }

    void read() {
        if (file_.schema->has_operations())
            read_devices();
        else
            read_threads();
        for (auto& [key, row] : rows_)
            place(key.second, row.open_bin.value_or(life_), row.unplaced);
        place(0, life_, unplaced_);
    }

private:
    void place(DeviceKey device, Interval span, const Traffic& traffic) {
        const recording::Header& header = file_.header;
        const Ticks end = header.end_ticks != 0 ? header.end_ticks : ~Ticks{0};
        visit_(device,
               timebase_.moments(
                   {std::min(header.start_ticks + span.start, end), std::min(header.start_ticks + span.end, end)}),
               take_sums(unplaced_, traffic));
    }

    void read_bins(Row& row, DeviceKey device, const Heat& head, std::span<const Traffic> bins) {
        const auto span_of = [&](uint64_t bin) { return Interval{bin * head.width, (bin + 1) * head.width}; };
        // Without a width it was caught while it changed its bins, and all that is known is its life so far.
        row.open_bin = head.width != 0 ? std::optional(span_of(head.open_bin)) : std::nullopt;
        for (size_t bin = 0; bin < bins.size() && head.width != 0; ++bin)
            place(device, span_of(bin), take_sums(row.unplaced, bins[bin]));
    }

    void read_devices() {
        for (const Record& record : file_.records_of(Kind::device_calls)) {
            const std::optional<IoOperation> known = operation_in(record);
            if (!known)
                continue;
            const IoOperation operation = *known;
            const auto calls = record.as<DeviceCalls>();
            Row& row = rows_[{record.tag.thread, record.tag.subject}];
            add_sums(row.unplaced, Traffic::of(operation, calls.calls, calls.bytes));
            const Ticks first = Interval{file_.header.start_ticks, calls.first_end}.length();
            if (!row.open_bin && (is_transfer(operation) || is_metadata(operation)))
                row.open_bin = {first, (first / Heat::first_width + 1) * Heat::first_width};
        }
        for (const Record& record : file_.records_of(Kind::device_heat)) {
            const auto heat = record.as<DeviceHeat>();
            const size_t bins = std::min(record.tag.payload_size() / sizeof(Traffic), heat.bins.size());
            read_bins(rows_[{record.tag.thread, record.tag.subject}], record.tag.subject, heat.head,
                      std::span(heat.bins).first(bins));
        }
    }

    void read_threads() {
        for (const auto& [thread, totals] : file_.totals_by_thread)
            rows_[{thread, 0}] = {{.bytes = totals.kernel_bytes()}, Interval{0, Heat::first_width}};
        for (const Record& record : file_.records_of(Kind::thread_heat)) {
            const auto heat = record.as<ThreadHeat>();
            std::vector<Traffic> bins;
            for (const ByDirection<uint64_t>& bytes : heat.bins)
                bins.push_back({.bytes = bytes});
            read_bins(rows_[{record.tag.thread, 0}], 0, heat.head, bins);
        }
    }

    const recording::ProcessFile& file_;
    const Timebase& timebase_;
    const std::function<void(DeviceKey, Interval, const Traffic&)>& visit_;
    Interval life_;
    Traffic unplaced_;
    std::map<std::pair<uint32_t, DeviceKey>, Row> rows_; // by thread and device
};

} // namespace

void for_each_span(const recording::ProcessFile& file, const Timebase& timebase,
                   const std::function<void(DeviceKey, Interval, const Traffic&)>& visit) {
    if (file.header.level >= Level::time)
        HeatReader(file, timebase, visit).read();
}

} // namespace iogauge::analysis
