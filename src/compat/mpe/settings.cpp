#include "settings.hpp"

#include "real_mpi.hpp"

#include <cstdio>
#include <cstdlib>

namespace iogauge::mpe {
namespace {

void read_flag(const char* name, bool& flag) {
    const char* text = std::getenv(name);
    const std::string_view value = text ? text : "";
    if (value == "true" || value == "yes" || value == "TRUE" || value == "YES")
        flag = true;
    else if (value == "false" || value == "no" || value == "FALSE" || value == "NO")
        flag = false;
    else if (text)
        std::fprintf(stderr, "MPE: %s is neither true nor false, and is ignored\n", name);
}

void read_number(const char* name, size_t least, size_t& number) {
    constexpr size_t most = size_t{1} << 30;
    const char* text = std::getenv(name);
    if (!text)
        return;
    char* end = nullptr;
    const size_t value = std::strtoul(text, &end, 10);
    if (*end == '\0' && value >= least && value <= most)
        number = value;
    else
        std::fprintf(stderr, "MPE: %s is no number from %zu to %zu, and is ignored\n", name, least, most);
}

void read_spill_directory(Settings& settings) {
    for (const char* name : {"TEMP", "TMP", "TMPDIR", "MPE_TMPDIR"})
        if (const char* value = std::getenv(name); value && *value != '\0')
            std::snprintf(settings.spill_directory, sizeof settings.spill_directory, "%s", value);
}

} // namespace

Settings Settings::agreed() {
    constexpr size_t smallest_block = 256; // large enough for any record
    Settings settings;
    int rank = 0;
    REAL(Comm_rank)(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        read_number("CLOG_BLOCK_SIZE", smallest_block, settings.block_size);
        read_number("CLOG_BUFFERED_BLOCKS", 1, settings.buffered_blocks);
        read_number("MPE_SYNC_FREQUENCY", 1, settings.clock_rounds);
        read_flag("MPE_DELETE_LOCALFILE", settings.deletes_spill_file);
        read_flag("MPE_LOG_OVERHEAD", settings.logs_spilling);
        read_flag("MPE_CLOCKS_SYNC", settings.synchronises);
        read_flag("MPE_LOG_RANK2PROCNAME", settings.lists_hosts);
        read_flag("MPE_SAME_TMPDIR", settings.shares_spill_directory);
        read_spill_directory(settings);
        settings.block_size -= settings.block_size % 8;
    }
    REAL(Bcast)(&settings, sizeof settings, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (!settings.shares_spill_directory)
        read_spill_directory(settings);
    return settings;
}

} // namespace iogauge::mpe
