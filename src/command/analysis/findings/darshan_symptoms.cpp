#include "command/analysis/findings/darshan_symptoms.hpp"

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
        if (detail.counters.has_posix) {
            file.sizes = std::move(detail.tables[0]);
            file.strides = std::move(detail.tables[1]);
        } else if (detail.counters.has_mpiio) {
            file.mpi_sizes = std::move(detail.tables[2]);
        }
        const size_t spread = detail.counters.has_mpiio ? 2 : detail.counters.has_posix ? 0 : 1;
        if (spread == 2 || (!file.counters.has_mpiio && (spread == 0 || !file.counters.has_posix)))
            slowest = detail.spreads[spread].slowest;
        merge(file.counters, detail.counters);
    }
    for (StreamTransfers& stream : file.counters.stream.transfers)
        stream.kernel_calls = 0; // which Darshan does not see
    // MPI-IO's record may be summed while those of the POSIX calls beneath it, on the aggregators alone, are not.
    if (under_mpiio && !file.counters.has_mpiio) {
        file.counters.transfers = {};
        file.counters.upkeep = {};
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
