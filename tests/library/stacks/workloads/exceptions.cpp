// Both a program and a plugin.
#include <dlfcn.h>
#include <fstream>
#include <stdexcept>
#include <string_view>
#include <unwind.h>

namespace store {

struct Journal {
    std::ofstream file{"journal"};

    __attribute__((noinline)) void append(int entry) {
        file << entry << std::endl; // site: endl
        if (entry % 2 == 1)
            throw std::runtime_error("odd");
    }
};

} // namespace store

extern "C" void work(int) {
    store::Journal journal;
    int caught = 0;
    for (int entry = 0; entry < 10; ++entry) {
        try {
            journal.append(entry);
        } catch (const std::runtime_error&) {
            ++caught;
        }
    }
    Dl_info unwinder{};
    dladdr(reinterpret_cast<void*>(&_Unwind_RaiseException), &unwinder);
    if (caught != 5 || std::string_view(unwinder.dli_fname).find("libgcc_s") == std::string_view::npos)
        std::abort();
}

int main() {
    work(0);
}
