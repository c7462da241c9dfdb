#include "command/launch/compaction.hpp"

#include "command/launch/pack.hpp"
#include "core/base/memory_limits.hpp"

#include <map>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;

bool is_watched(const fs::path& file) {
    try {
        return UnpackedFile(file).is_open_elsewhere();
    } catch (const recording::BadRecording&) {
        return true;
    }
}

void add_if_finished(Pack& pack, const fs::path& path, bool even_if_watched) {
    try {
        if (const UnpackedFile file(path); (even_if_watched || !file.is_open_elsewhere()) && file.is_finished())
            pack.add(file, true, {path});
    } catch (const recording::BadRecording&) {
        return;
    }
}

} // namespace

void compact(RecordingDirectory& directory, bool packs, const BeforeRemoval& before_removal) {
    Stage* stage = directory.stage();
    std::map<fs::path, uint64_t> stored;
    uint64_t moved_bytes = 0;
    try {
        const std::vector<fs::path> files = files_of_ended_processes(directory.live_path());
        if (files.empty())
            return;
        // Among ranks that share a directory, only the one that holds the pack may take a file.
        std::optional<Pack> pack;
        if (!stage)
            pack.emplace(directory.path(), Pack::Options{});
        for (const fs::path& file : files) {
            try {
                const recording::Header header = recording::read_header({file});
                stored[file] = header.stored_memory;
                moved_bytes += header.used;
            } catch (const recording::BadRecording&) {
                continue;
            }
            if (before_removal)
                before_removal(file);
            if (pack)
                add_if_finished(*pack, file, true);
        }
        if (pack)
            pack->commit();
        else
            stage->move_out(files, packs);
    } catch (const std::exception&) { // whatever could not be moved stays where it is
        moved_bytes = 0;
    }
    recording::Budget& budget = *directory.budget();
    for (const auto& [file, bytes] : stored)
        if (access(file.c_str(), F_OK) != 0)
            budget.return_stored(bytes);
    if (budget.is_in_memory() && size_of_memory_file_system((stage ? stage->target() : directory.path()).c_str()))
        fetch_add(budget.shared()->used, moved_bytes);
}

void pack_all(RecordingDirectory& directory) {
    Stage* stage = directory.stage();
    try {
        if (stage)
            return stage->pack_out();
        Pack pack(directory.path(), Pack::Options{});
        for (const std::vector<fs::path>& files : files_by_process(directory.path())) {
            // An event set of PAPI's that has one of a process's files finds those after an exec by their names.
            if (files.size() == 1 || std::ranges::none_of(files, is_watched))
                for (const fs::path& file : files)
                    add_if_finished(pack, file, false);
        }
        add_if_finished(pack, directory.own_file(), true);
        pack.commit();
    } catch (const std::exception&) {
        return;
    }
}

} // namespace iogauge::cli
