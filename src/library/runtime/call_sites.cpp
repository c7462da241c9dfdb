#include "core/base/kernel.hpp"
#include "library/runtime/call_site_table.hpp"

#include <cstring>

namespace iogauge::runtime {
namespace {

using recording::CallSiteTotals;
using recording::Frame;
using recording::Kind;
using recording::ModuleRecord;

constexpr uint32_t most_stacks = 1U << 16;
constexpr uint32_t most_sites = 2 * most_stacks; // with those that keep only their innermost frame
constexpr uint32_t most_python_functions = 1U << 16;
constexpr uint32_t most_python_frames = 1U << 18;
constexpr uint32_t most_python_sites = 1U << 17;
constexpr uint32_t most_rows = 1U << 20;
constexpr uint32_t most_files_of_site = 64;

Numbered*& link_to(Numbered*& root, uint64_t key) {
    Numbered** link = &root;
    Numbered* node = nullptr;
    for (uint64_t bits = key; (node = load(*link)) && node->key != key; bits /= 4)
        link = &node->children[bits % 4];
    return *link;
}

Numbered* find(Numbered*& root, uint64_t key) {
    Numbered* node = load(link_to(root, key));
    return node && node->key == key ? node : nullptr;
}

// If another thread has inserted the same key first, returns that thread's node.
template <class Node>
Node* insert(Process& process, Numbered*& root, uint64_t key, uint32_t number) {
    Node* node = process.make<Node>();
    if (!node)
        return nullptr;
    node->key = key;
    node->number = number;
    for (;;) {
        Numbered*& link = link_to(root, key);
        if (replace_if(link, nullptr, node) || load(link)->key == key)
            return static_cast<Node*>(load(link));
    }
}

// 0 past the limit.
uint32_t next_number(uint32_t& count, uint32_t limit) {
    const uint32_t number = load(count) < limit ? fetch_add(count, 1) + 1 : 0;
    return number <= limit ? number : 0;
}

template <class T>
std::string_view bytes_of(const T* first, size_t count = 1) {
    return {reinterpret_cast<const char*>(first), count * sizeof *first};
}

uint32_t no_site(Thread&, const CallSiteCharge&) {
    return 0;
}

} // namespace

constinit CallSiteFinder* site_finder = no_site;

uint64_t hash_text(uint64_t hash, std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
        uint64_t word = 0;
        std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
        hash = hash_in(hash, word);
    }
    return hash_in(hash, bytes.size());
}

void note_file_version(ModuleRecord& module, const char* path) {
    if (struct stat status{}; kernel::call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0) {
        module.file_size = status.st_size;
        module.modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
    }
}

uint64_t version_of(const ModuleRecord& module) {
    const std::string_view build_id(reinterpret_cast<const char*>(module.build_id), module.build_id_size);
    return hash_in(hash_in(hash_text(first_hash, build_id), module.file_size), module.modified_ns);
}

uint32_t CallSiteTable::find_module(uint64_t key) {
    const Numbered* known = find(modules_, key);
    return known ? known->number : 0;
}

uint32_t CallSiteTable::add_module(Process& process, uint64_t key, const ModuleRecord& module, std::string_view path) {
    const uint32_t number = next_number(module_count_, recording::most_modules);
    auto* stored = static_cast<char*>(
        number != 0 ? process.store.append(Kind::loaded_module, sizeof module + path.size() + 1, 0, number) : nullptr);
    if (!stored) {
        process.store.note(recording::sites_incomplete);
        return 0;
    }
    std::memcpy(stored, &module, sizeof module);
    std::copy(path.begin(), path.end(), stored + sizeof module);
    const Numbered* known = insert<Numbered>(process, modules_, key, number);
    return known ? known->number : number;
}

uint32_t CallSiteTable::Series::number_of(Process& process, Kind kind, std::string_view payload, uint32_t limit,
                                          uint32_t base) {
    const uint64_t key = hash_text(first_hash, payload);
    if (const Numbered* found = find(known, key))
        return found->number;
    const uint32_t place = next_number(count, limit);
    void* stored = place != 0 ? process.store.append(kind, payload.size(), 0, base + place) : nullptr;
    if (!stored)
        return 0;
    std::memcpy(stored, payload.data(), payload.size());
    const Numbered* found = insert<Numbered>(process, known, key, base + place);
    return found ? found->number : base + place;
}

uint32_t CallSiteTable::site_number(Process& process, std::span<const Frame> frames, uint32_t limit) {
    return sites_.number_of(process, Kind::site, bytes_of(frames.data(), frames.size()), limit);
}

uint32_t CallSiteTable::python_function(Process& process, std::string_view names) {
    return python_functions_.number_of(process, Kind::python_function, names, most_python_functions);
}

uint32_t CallSiteTable::python_frame(Process& process, const recording::PythonFrame& frame) {
    return python_frames_.number_of(process, Kind::python_frame, bytes_of(&frame), most_python_frames);
}

CallSiteUse* CallSiteTable::use_of(Thread& thread, recording::PythonSite site, CallKind kind) {
    const uint32_t number =
        python_sites_.number_of(*thread.process, Kind::python_site, bytes_of(&site), most_python_sites, most_sites);
    return number != 0 ? use_of_site(thread, number, kind) : nullptr;
}

CallSiteUse* CallSiteTable::use_of_site(Thread& thread, uint32_t site, CallKind kind) {
    const uint64_t key = hash_in(hash_in(hash_in(first_hash, kernel::word(&thread)), site), kind.word());
    if (Numbered* known = find(uses_, key))
        return static_cast<CallSiteUse*>(known);
    return site == 0 || load(row_count_) < most_rows ? insert<CallSiteUse>(*thread.process, uses_, key, site) : nullptr;
}

CallSiteUse* CallSiteTable::use_of(Thread& thread, std::span<const Frame> frames, CallKind kind) {
    Process& process = *thread.process;
    const uint32_t site = frames.empty() ? 0 : site_number(process, frames, most_stacks);
    CallSiteUse* use = site != 0 || frames.empty() ? use_of_site(thread, site, kind) : nullptr;
    if (use)
        return use;
    // Recursion can make any number of stacks, but their innermost frames are few.
    process.store.note(recording::sites_incomplete);
    if (!frames.empty())
        use = use_of_site(thread, site_number(process, frames.first(1), most_sites), kind);
    return use ? use : use_of_site(thread, 0, kind);
}

CallSiteUse::Row* CallSiteTable::find_row(Thread& thread, CallSiteUse& use, const CallSiteCharge& charge) {
    uint32_t files = 0;
    for (CallSiteUse::Row* row = load(use.rows); row; row = row->next, ++files)
        if (row->file == charge.file)
            return use.latest = row;
    const bool is_further = charge.file && (files >= most_files_of_site || load(row_count_) >= most_rows / 2);
    if (is_further && use.further_files)
        return use.further_files;

    Process& process = *thread.process;
    auto* totals = process.store.append<CallSiteTotals>(Kind::site_totals, thread.index, use.number);
    auto* row = totals ? process.make<CallSiteUse::Row>() : nullptr;
    if (!row) {
        process.store.note(recording::sites_incomplete);
        return nullptr;
    }
    fetch_add(row_count_, 1);
    totals->activity = static_cast<uint16_t>(charge.activity);
    totals->family = charge.family;
    totals->file = is_further    ? CallSiteTotals::further_files
                   : charge.file ? charge.file->number + 1
                                 : CallSiteTotals::no_file;
    *row = {.file = charge.file, .totals = totals};
    if (is_further)
        store(use.further_files, row);
    else
        push_front(use.rows, row, &CallSiteUse::Row::next);
    return row;
}

} // namespace iogauge::runtime
