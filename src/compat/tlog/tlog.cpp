// Omni's tlog library: each id's blocks stay in memory until tlog_finalize.
#include "command/formats/tlog/records.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <string>

#pragma GCC visibility push(default)
#include <iogauge/compat/tlog.h>
#pragma GCC visibility pop

namespace {

using namespace iogauge::formats::tlog;
using Clock = std::chrono::steady_clock;

// Each line is written by its own thread, so lines are aligned to avoid false sharing.
struct alignas(128) Line {
    std::deque<Block> blocks;
    size_t used = block_size; // of the last block
};

struct Log {
    std::string file;
    Clock::time_point start = Clock::now();
    std::array<Line, most_threads> lines = {};
    std::atomic<uint64_t> dropped = 0;
};

// The log is held by a plain pointer with no destructor, so that an exit handler can still call tlog_finalize.
Log* open_log = nullptr;

bool write_blocks(const Log& log, FILE* file) {
    size_t rounds = 0;
    for (const Line& line : log.lines)
        rounds = std::max(rounds, line.blocks.size());
    for (size_t round = 0; round < rounds; ++round)
        for (const Line& line : log.lines)
            if (round < line.blocks.size() && std::fwrite(line.blocks[round].data(), block_size, 1, file) != 1)
                return false;
    return true;
}

} // namespace

void tlog_init(char* name) {
    if (open_log)
        return;
    std::fputs("log on ...\n", stderr);
    open_log = new Log{name ? std::string(name) + ".log" : TLOG_FILE_NAME};
    tlog_log(0, TLOG_START);
}

void tlog_finalize() {
    if (!open_log)
        return;
    std::fputs("finalize log ...\n", stderr);
    for (int id = 0; id < MAX_THREADS; ++id)
        if (!open_log->lines[id].blocks.empty())
            tlog_log(id, TLOG_END);
    FILE* file = std::fopen(open_log->file.c_str(), "wbe");
    const bool written = file && write_blocks(*open_log, file);
    if ((file && std::fclose(file) != 0) || !written)
        std::fprintf(stderr, "tlog: cannot write '%s': %s\n", open_log->file.c_str(), std::strerror(errno));
    if (open_log->dropped != 0)
        std::fprintf(stderr, "tlog: %s records are left out: their id or type was out of range, or memory ran out\n",
                     std::to_string(open_log->dropped).c_str());
    delete open_log;
    open_log = nullptr;
}

double tlog_timestamp() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void tlog_log2(int id, TLOG_TYPE type, int arg1, int arg2) try {
    if (!open_log)
        return;
    if (id < 0 || id >= MAX_THREADS || static_cast<unsigned>(type) >= TLOG_END_END) {
        ++open_log->dropped;
        return;
    }
    Line& line = open_log->lines[id];
    if (line.used == block_size) {
        line.blocks.emplace_back();
        line.used = 0;
    }
    const double time = std::chrono::duration<double>(Clock::now() - open_log->start).count();
    encode({static_cast<uint8_t>(type), static_cast<uint16_t>(id), static_cast<int16_t>(arg1), arg2, time}, false,
           &line.blocks.back()[line.used]);
    line.used += record_size;
} catch (const std::bad_alloc&) {
    ++open_log->dropped;
}

void tlog_log1(int id, TLOG_TYPE type, int arg1) {
    tlog_log2(id, type, arg1, 0);
}

void tlog_log(int id, TLOG_TYPE type) {
    tlog_log2(id, type, 0, 0);
}

#define SHORTHAND(name, type)                                                                                          \
    void name(int id) {                                                                                                \
        tlog_log(id, type);                                                                                            \
    }

SHORTHAND(tlog_parallel_IN, TLOG_PARALLEL_IN)
SHORTHAND(tlog_parallel_OUT, TLOG_PARALLEL_OUT)
SHORTHAND(tlog_barrier_IN, TLOG_BARRIER_IN)
SHORTHAND(tlog_barrier_OUT, TLOG_BARRIER_OUT)
SHORTHAND(tlog_critial_IN, TLOG_CRITICAL_IN)
SHORTHAND(tlog_critial_OUT, TLOG_CRITICAL_OUT)
SHORTHAND(tlog_loop_init_EVENT, TLOG_LOOP_INIT_EVENT)
SHORTHAND(tlog_loop_next_EVENT, TLOG_LOOP_NEXT_EVENT)
SHORTHAND(tlog_section_EVENT, TLOG_SECTION_EVENT)
SHORTHAND(tlog_single_EVENT, TLOG_SIGNLE_EVENT)
