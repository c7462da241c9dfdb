// Holds the kernel's account of the job against what was recorded.
#pragma once

#include "command/analysis/job.hpp"
#include "command/load/reader.hpp"

namespace iogauge::analysis {

class KernelCheck {
public:
    void add_kernel_account(const recording::KernelAccount& account) {
        has_account_ = true;
        complete_ &= account.known != 0;
        add_sums(kernel_, account.bytes);
    }

    void add_recorded(const recording::ProcessFile& file) {
        // The loader reads each library's header, and the kernel the executable's.
        constexpr uint64_t for_each_program = 8192;
        constexpr uint64_t for_each_library = 1024;
        loaders_ +=
            for_each_program * (1 + file.header.spilled_processes) + for_each_library * file.header.loaded_objects;
        for (const Direction direction : directions)
            for (const Totals* totals : {&file.totals, &file.library_totals})
                recorded_[direction] += kernel_flow(*totals, direction).bytes - totals->message[direction].bytes -
                                        totals->unaccounted_bytes[direction];
        // Libraries that were opened later, as MPI's many are, are counted only at a normal exit.
        constexpr uint64_t uncounted_libraries = 256;
        if (file.header.ending == recording::Ending::unknown ||
            (file.mpi && file.header.ending != recording::Ending::exited))
            loaders_ += for_each_library * uncounted_libraries;
        constexpr uint64_t for_naming_threads = 256; // which libc does by writing to /proc
        libcs_ += for_naming_threads;
        recorded_[writing] += file.header.own_bytes_written;
    }

    void give_up() { complete_ = false; }

    [[nodiscard]] std::optional<UnseenBytes> result() const {
        // Children that are reaped automatically, or on other hosts, are not in the account, which then proves nothing.
        if (!has_account_ || !complete_ || recorded_[reading] > kernel_[reading] ||
            recorded_[writing] > kernel_[writing])
            return std::nullopt;
        const ByDirection<uint64_t> unseen{kernel_[reading] - recorded_[reading],
                                           kernel_[writing] - recorded_[writing]};
        return UnseenBytes{kernel_, unseen, unseen[reading] > loaders_ || unseen[writing] > libcs_};
    }

private:
    bool has_account_ = false;
    bool complete_ = true;
    ByDirection<uint64_t> kernel_{};
    ByDirection<uint64_t> recorded_{};
    uint64_t loaders_ = 0;
    uint64_t libcs_ = 0;
};

} // namespace iogauge::analysis
