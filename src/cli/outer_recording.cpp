#include "cli/outer_recording.hpp"

#include "base/job_place.hpp"
#include "cli/unpacked_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;

void copy_process_file(const fs::path& file, const fs::path& outer) {
    const UnpackedFile source(file);
    // The outer recording has a file of this name already if the process began there and then called exec.
    const std::string name = fmt::format("{}.{}{}", file.stem().string(), getpid(), recording::file_suffix);
    const fs::path partial = outer / ("." + name + ".part");
    const Descriptor out(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (out < 0)
        return;
    try {
        source.copy_used_part([&](std::span<const std::byte> piece) {
            if (write(out, piece.data(), piece.size()) != std::ssize(piece))
                throw std::runtime_error("the outer recording is full");
        });
        fs::rename(partial, outer / name);
    } catch (const std::exception&) {
        unlink(partial.c_str());
    }
}

} // namespace

fs::path find_outer_recording() {
    // Only `iogauge run` sets this variable, to its own file in the directory.
    if (const fs::path spill = find_variable(environ, "IOGAUGE_SPILL"); !spill.empty())
        return spill.parent_path();
    // Under plain LD_PRELOAD, the library has made a file for this very process.
    const fs::path output = find_variable(environ, "IOGAUGE_OUTPUT");
    const std::string own_file = fmt::format("{}-{}-0{}", own_host(), getpid(), recording::file_suffix);
    const bool is_preloaded = find_variable(environ, "LD_PRELOAD").find("libiogauge.so") != std::string_view::npos;
    std::error_code ignored;
    return is_preloaded && !output.empty() && fs::exists(output / own_file, ignored) ? output : fs::path();
}

void copy_to_outer_recording(const fs::path& inner, const fs::path& outer) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(inner, ignored)) {
        try {
            if (entry.path().filename().string().starts_with(own_host() + "-"))
                copy_process_file(entry.path(), outer);
        } catch (const recording::BadRecording&) {
            continue;
        }
    }
}

} // namespace iogauge::cli
