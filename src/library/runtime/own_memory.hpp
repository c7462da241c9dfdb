#pragma once

#include "library/runtime/system_calls.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

// The memory of the process that the library is in.
class OwnMemory final : public Memory {
public:
    const void* view(uintptr_t address, size_t) override { return reinterpret_cast<const void*>(address); }
    const char* text(uintptr_t address) override { return reinterpret_cast<const char*>(address); }

    const void* view_unchecked(uintptr_t address, size_t size) override {
        return readability_.holds(view(address, size), size) ? view(address, size) : nullptr;
    }
    const char* text_unchecked(uintptr_t address) override {
        return readability_.holds_text(text(address)) ? text(address) : nullptr;
    }

private:
    kernel::Readability readability_;
};

} // namespace iogauge::runtime
#pragma GCC visibility pop
