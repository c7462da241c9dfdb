#include "command/analysis/findings/darshan_symptoms.hpp"

#include "command/analysis/findings/collector.hpp"
#include "command/analysis/mount_table.hpp"

namespace iogauge::analysis {
namespace {

// Calls `visit` with each run of records that agree in `field`.
template <class Field, class Visit>
void for_each_run(std::span<const LayerRecord> records, Field field, Visit visit) {
    while (!records.empty()) {
        const auto differs = [&](const LayerRecord& record) { return record.*field != records.front().*field; };
        const auto length = static_cast<size_t>(std::ranges::find_if(records, differs) - records.begin());
        visit(records.first(length));
        records = records.subspan(length);
    }
}

bool is_of_mpiio(const LayerRecord& record) {
    return record.detail->unpack().counters.has_layer[IoLayer::mpiio];
}

// `record` has all but the facts that the layers hold.
void add_layers(SymptomCollector& collector, std::span<const LayerRecord> layers, SymptomCollector::Record record) {
    recording::FileData file;
    file.path = layers.front().path;
    for (const LayerRecord& layer : layers) {
        FileDetail detail = layer.detail->unpack();
        for (const ValueTable table : value_tables)
            if (!detail.tables[table].empty())
                file.tables[table] = std::move(detail.tables[table]);
        merge(file.counters, detail.counters);
        for (const IoLayer own : io_layers)
            if (detail.counters.has_layer[own])
                record.spreads[own] = detail.spreads[own];
    }
    for (StreamTransfers& stream : file.counters.stream.transfers)
        stream.kernel_calls = 0; // Darshan does not see a stream's system calls.
    collector.add_record(file, record);
}

} // namespace

std::shared_ptr<const Symptoms> symptoms_of(const Job& job, std::span<const LayerRecord> records, uint64_t ranks) {
    SymptomCollector collector;
    for_each_run(records, &LayerRecord::path, [&](std::span<const LayerRecord> of_file) {
        const recording::Mount* mount = mount_by_path(job.mounts, of_file.front().path);
        const auto file_system = static_cast<uint32_t>(mount ? mount - job.mounts.data() + 1 : 0);
        // A file's MPI-IO record may be summed over all ranks, while the POSIX calls beneath it have a record for each
        // rank that made them.
        const bool is_beneath_mpiio = of_file.size() > 1 && std::ranges::any_of(of_file, is_of_mpiio);
        for_each_run(of_file, &LayerRecord::rank, [&](std::span<const LayerRecord> layers) {
            const int rank = layers.front().rank;
            const uint64_t summed = rank == several_ranks ? std::max<uint64_t>(ranks, 1) : 1;
            add_layers(collector, layers, {rank, ranks > 1, file_system, {summed, is_beneath_mpiio}});
        });
    });
    return collector.finish(job, ranks > 1 ? ranks : 0);
}

} // namespace iogauge::analysis
