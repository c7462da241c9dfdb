#include "command/analysis/findings/darshan_symptoms.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/findings/symptoms.hpp"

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

bool has_mpiio_transfers(const LayerRecord& record) {
    const auto [reads, writes] = record.detail->unpack().counters.mpi.transfers;
    return reads.bytes + writes.bytes != 0;
}

void add_layers(SymptomCollector& collector, std::span<const LayerRecord> layers, uint64_t ranks, bool under_mpiio) {
    recording::FileData file;
    file.path = layers.front().path;
    RankSpread::Extreme slowest;
    for (const LayerRecord& layer : layers) {
        FileDetail detail = layer.detail->unpack();
        for (const ValueTable table : value_tables)
            if (!detail.tables[table].empty())
                file.tables[table] = std::move(detail.tables[table]);
        merge(file.counters, detail.counters);
        if (const IoLayer main = main_layer_of(file.counters); detail.counters.has_layer[main])
            slowest = detail.spreads[main].slowest;
    }
    for (StreamTransfers& stream : file.counters.stream.transfers)
        stream.kernel_calls = 0; // Darshan does not see a stream's system calls.
    // A file's MPI-IO record may be summed over all ranks while the POSIX calls beneath it have a record for each
    // aggregator rank. Those POSIX calls are dropped here, so that their time is not counted twice.
    if (under_mpiio && !file.counters.has_layer[IoLayer::mpiio]) {
        file.counters.transfers = {};
        file.counters.dup_map_sync_rename = {};
    }
    if (const int rank = layers.front().rank; rank == several_ranks)
        collector.add_shared_file(file, ranks, slowest);
    else
        collector.add_file(rank, ranks > 1, file);
}

} // namespace

std::shared_ptr<const Symptoms> symptoms_of(std::span<const LayerRecord> records, uint64_t ranks) {
    SymptomCollector collector;
    for_each_run(records, &LayerRecord::path, [&](std::span<const LayerRecord> of_file) {
        const bool under_mpiio = of_file.size() > 1 && std::ranges::any_of(of_file, has_mpiio_transfers);
        for_each_run(of_file, &LayerRecord::rank,
                     [&](std::span<const LayerRecord> layers) { add_layers(collector, layers, ranks, under_mpiio); });
    });
    return collector.finish(ranks > 1 ? ranks : 0);
}

} // namespace iogauge::analysis
