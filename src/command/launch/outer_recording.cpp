#include "command/launch/outer_recording.hpp"

#include "command/launch/budget_file.hpp"
#include "command/launch/unpacked_file.hpp"
#include "command/load/reader.hpp"
#include "core/base/job_place.hpp"
#include "core/base/text.hpp"
#include "core/model/variables.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;

fs::path find_outer_recording() {
    // Only `iogauge run` sets this variable, to its own file in the directory.
    if (const fs::path spill = find_variable(environ, variables::spill.name); !spill.empty())
        return spill.parent_path();
    // Under plain LD_PRELOAD, the library has made a file for this very process.
    const fs::path output = find_variable(environ, variables::output.name);
    const std::string own_file = fmt::format("{}-{}-0{}", own_host(), getpid(), recording::file_suffix);
    const bool is_preloaded = find_variable(environ, "LD_PRELOAD").find("libiogauge.so") != std::string_view::npos;
    std::error_code ignored;
    return is_preloaded && !output.empty() && fs::exists(output / own_file, ignored) ? output : fs::path();
}

} // namespace

OuterRecording::OuterRecording(uint64_t memory_budget) : directory_(find_outer_recording()) {
    if (!directory_.empty())
        budget_.open(budget_file_in(directory_).c_str(), memory_budget);
}

void OuterRecording::add_totals(const fs::path& file, int cause) {
    const recording::ProcessFile process({file});
    const std::string name = fmt::format("overflow@{}.{}{}", own_host(), getpid(), recording::file_suffix);
    const recording::Identity identity{.source = recording::Source::launcher,
                                       .level = process.header.level,
                                       .pid = getpid(),
                                       .program = text_of(process.header.program)};
    if (!overflow_->is_open() && overflow_->create_as((directory_ / name).string(), identity) != 0)
        return;
    overflow_->spill_into_inherited(overflow_->header(), cause);
    merge(overflow_->shared_totals(), process.totals);
}

void OuterRecording::add(const fs::path& file) {
    if (directory_.empty())
        return;
    try {
        const recording::Header header = recording::read_header({file});
        if (!added_.insert(key_of(header)).second) // a compaction that has failed is tried again
            return;
        constexpr uint64_t page = 4096;
        const uint64_t charged = budget_.is_in_memory() ? (header.used / page + 1) * page : 0;
        budget_.await_compaction();
        if (charged != 0 && !budget_.take_stored(charged))
            return add_totals(file, recording::Store::over_budget);
        // The outer recording has a file of this name already if the process began there and then called exec.
        const std::string name =
            fmt::format("{}.{}.{}{}", file.stem().string(), getpid(), added_.size(), recording::file_suffix);
        try {
            UnpackedFile(file).copy_to(directory_ / name, charged);
        } catch (const std::exception&) {
            if (charged != 0)
                budget_.return_stored(charged);
            add_totals(file, ENOSPC);
        }
    } catch (const recording::BadRecording&) {
        return;
    }
}

void OuterRecording::add_all(const fs::path& inner) {
    if (!directory_.empty())
        for (const std::vector<fs::path>& files : files_by_process(inner))
            for (const fs::path& file : files)
                add(file);
}

} // namespace iogauge::cli
