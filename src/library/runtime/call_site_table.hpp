// The modules and stacks that a process has called from, each stored once. Safe in any thread and any signal handler.
#pragma once

#include "core/base/hash.hpp"
#include "core/recording/call_sites.hpp"
#include "library/runtime/call_sites.hpp"
#include "library/runtime/process.hpp"

namespace iogauge::runtime {

// Modules and stacks are told apart by their hash alone. Among a million, two collide once in thirty million runs.
inline constexpr uint64_t first_hash = 0x243f6a8885a308d3;
uint64_t hash_text(uint64_t hash, std::string_view bytes);

struct CallKind {
    StateFamily family;
    uint32_t activity;

    [[nodiscard]] IOGAUGE_INLINE uint64_t word() const {
        return uint64_t{activity} << 8 | static_cast<uint8_t>(family);
    }
};

// A node of a hash trie, which grows without moving anything and so needs no lock.
struct Numbered {
    Numbered* children[4] = {};
    uint64_t key = 0;
    uint32_t number = 0;
};

// One slot's calls of one kind from one site, whose number it has.
struct CallSiteUse : Numbered {
    struct Row {
        const File* file = nullptr;
        recording::CallSiteTotals* totals = nullptr;
        Row* next = nullptr;
    };
    Row* latest = nullptr;
    Row* rows = nullptr;
    Row* further_files = nullptr;
};

class CallSiteTable {
public:
    // Both return 0 for a module that has no number.
    [[nodiscard]] uint32_t find_module(uint64_t key);
    uint32_t add_module(Process& process, uint64_t key, const recording::ModuleRecord& module, std::string_view path);

    // If there are no frames, or they cannot be stored, the call counts for site 0. Null if even that cannot be stored.
    CallSiteUse* use_of(Thread& thread, std::span<const recording::Frame> frames, CallKind kind);

    // These return 0 or null for what cannot be stored. `names` is the payload of the function's record.
    uint32_t python_function(Process& process, std::string_view names);
    uint32_t python_frame(Process& process, const recording::PythonFrame& frame);
    CallSiteUse* use_of(Thread& thread, recording::PythonSite site, CallKind kind);

    // Returns the site's number.
    IOGAUGE_INLINE uint32_t add(Thread& thread, CallSiteUse& use, const CallSiteCharge& charge) {
        CallSiteUse::Row* row = use.latest;
        if ((!row || row->file != charge.file) && !(row = find_row(thread, use, charge))) [[unlikely]]
            return use.number;
        recording::CallSiteTotals& totals = *row->totals;
        bump(totals.calls);
        bump(totals.bytes, charge.bytes);
        bump(totals.time, charge.time);
        if (charge.failed) [[unlikely]]
            bump(totals.failures);
        return use.number;
    }

private:
    // Records of one kind, each with other contents.
    struct Series {
        Numbered* known = nullptr;
        uint32_t count = 0;

        // The numbers follow `base`. Returns 0 if the record is new and cannot be stored.
        uint32_t number_of(Process& process, recording::Kind kind, std::string_view payload, uint32_t limit,
                           uint32_t base = 0);
    };

    uint32_t site_number(Process& process, std::span<const recording::Frame> frames, uint32_t limit);
    CallSiteUse* use_of_site(Thread& thread, uint32_t site, CallKind kind);
    CallSiteUse::Row* find_row(Thread& thread, CallSiteUse& use, const CallSiteCharge& charge);

    Numbered* modules_ = nullptr;
    Numbered* uses_ = nullptr;
    uint32_t module_count_ = 0;
    uint32_t row_count_ = 0;
    Series sites_;
    Series python_functions_;
    Series python_frames_;
    Series python_sites_;
};

// Each source of calls keeps what it needs in a type derived from this.
struct ThreadCallSites {
    CallSiteTable* table = nullptr;
};

// For a file without a build id: what will show later whether it is still the same.
void note_file_version(recording::ModuleRecord& module, const char* path);
// What tells this version of a module from others at the same path.
uint64_t version_of(const recording::ModuleRecord& module);

} // namespace iogauge::runtime
