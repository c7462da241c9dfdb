// Writes the page of a job that would be too costly to run. Usage: invent_job RANKS FILES PATH_LENGTH
// Rank r writes r + 1 bytes in r + 1 microseconds, and sends 8 bytes to each of 64 ranks. Rank r / 10 started it.
// File f is written f + 1 bytes in FILES - f nanoseconds, from a line and in a state and a folder of its own.
// The first is also read 2^63 + 1 bytes, which no double holds.
#include "command/output/html/page.hpp"

#include <iostream>

namespace {

using namespace iogauge;

void add_rank(analysis::Job& job, int rank, int ranks, size_t path_length) {
    const uint64_t amount = rank + 1;
    analysis::ProcessRow& process = job.processes.emplace_back();
    process.rank = rank;
    process.command = {std::string(path_length, '<')};
    if (rank != 0)
        process.parent_row = rank / 10;
    process.fate = analysis::Fate::exited;
    process.totals.direct[writing] = {.calls = 1, .bytes = amount, .time = amount * 1000};
    merge(job.totals, process.totals);
    job.heat.add(rank, {0, *job.elapsed}, writing, amount);

    analysis::MpiRank& mpi = job.mpi.emplace_back();
    mpi.rank = rank;
    mpi.split = {job.elapsed, 0, amount * 1000};
    for (int peer = 0; peer < 64; ++peer)
        add_sums(mpi.data.peers[(rank + peer * ranks / 64) % ranks], {.messages = 1, .bytes = 8});
}

void add_file(analysis::Job& job, uint64_t index, uint64_t files, size_t path_length) {
    analysis::FileRow& file = job.files.emplace_back();
    // No character takes more room in the page.
    file.path = "/" + std::string(path_length, '<') + "/" + std::to_string(index) + "/file";
    file.cost = {.bytes = {index == 0 ? (uint64_t{1} << 63) + 1 : 0, index + 1}, .opens = 1, .time = files - index};
    if (index >= 3000)
        return;
    analysis::CallSiteRow& site = job.sites.emplace_back();
    site.place = {file.path, 1, file.path};
    site.activity = "write";
    analysis::RegionRow& region = job.regions.emplace_back();
    region.type.name = file.path;
    site.calls = region.calls = 1;
    job.errors.push_back(file.path);
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 4)
        return 2;
    const int ranks = std::atoi(argv[1]);
    const uint64_t files = std::atoi(argv[2]);
    analysis::Job job;
    job.command = {"invented"};
    job.has_chosen_level = true;
    job.fate = analysis::Fate::exited;
    job.elapsed = 127 * (uint64_t{1} << 20);
    for (int rank = 0; rank < ranks; ++rank)
        add_rank(job, rank, ranks, std::atoi(argv[3]));
    for (uint64_t index = 0; index < files; ++index)
        add_file(job, index, files, std::atoi(argv[3]));
    report::write_page(std::cout, job, {});
}
