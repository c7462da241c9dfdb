// The patches in one program's memory. Each function works through a thread of that program that is stopped.
#pragma once

#include "trap/patch/stub.hpp"

#include <vector>

namespace iogauge::trap {

class PatchedCode {
public:
    struct Patch {
        Stub stub;
        bool is_live; // A thread may still be in a stub that its site no longer leads to.
    };

    // Takes in the patches that a forked child has from its parent.
    void read_inherited(int tid);
    [[nodiscard]] const std::vector<Patch>& patches() const { return patches_; }
    // The stub that a thread at this instruction is in, or is about to enter from padding.
    [[nodiscard]] const Stub* stub_at(int tid, uint64_t instruction) const;

    // Nothing if the `syscall` at `address` cannot be patched safely.
    [[nodiscard]] std::optional<Site> plan(int tid, uint64_t address, long number) const;
    // A free place for a stub, within a jump's reach.
    [[nodiscard]] std::optional<uint64_t> place_near(uint64_t address) const;
    // An unmapped page within a jump's reach.
    [[nodiscard]] static std::optional<uint64_t> hole_near(int tid, uint64_t address);
    void add_page(uint64_t page);

    // For these two, no thread of the program may be running.
    bool apply(int tid, const Stub& stub);
    bool undo_all(int tid);

    [[nodiscard]] bool has_site_in(uint64_t start, uint64_t size) const;
    [[nodiscard]] bool has_stub_in(uint64_t start, uint64_t size) const;
    // For code that is being unmapped.
    void forget_sites_in(uint64_t start, uint64_t size);

private:
    std::vector<Patch> patches_;
    std::vector<uint64_t> free_places_;
};

} // namespace iogauge::trap
