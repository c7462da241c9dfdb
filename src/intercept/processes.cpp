#include "intercept/processes.hpp"

#include "runtime/metadata.hpp"
#include "runtime/streams.hpp"

#include <cstring>
#include <unistd.h>

// The child of vfork would destroy a wrapper's frame before the parent returns through it.
extern "C" __attribute__((visibility("hidden"), used)) void* iogauge_before_vfork() {
    using namespace iogauge::intercept;
    if (enter(nullptr))
        iogauge::runtime::expect_shared_memory_child();
    return reinterpret_cast<void*>(real<int()>(Entry::vfork));
}
IOGAUGE_FRAMELESS_WRAPPER("vfork", "iogauge_before_vfork");

namespace iogauge::intercept {
namespace {

int execute_with(Entry entry, Entry with_variables, const char* path, char* const* arguments, char* const* variables) {
    char* const* passed = variables;
    const auto real_call = [&] {
        if (entry != with_variables && passed == variables)
            return real<int(const char*, char* const*)>(entry)(path, arguments);
        return real<int(const char*, char* const*, char* const*)>(with_variables)(path, arguments, passed);
    };
    return executes(Call{real_call, nullptr}, passed);
}

} // namespace

void note_end(recording::Ending ending, int code) {
    const recording::Store* store = runtime::own_store();
    if (!store) {
        // A forked child's first call may yet come, when exit flushes its streams.
        if (runtime::fork_gate.generation == 0) {
            runtime::fork_gate.ending = ending;
            runtime::fork_gate.end_code = code;
        }
        return;
    }
    if (Thread* thread = enter(nullptr)) {
        runtime::settle_all_streams(*thread);
        if (!thread->record)
            thread->finish_call(nullptr);
    }
    store->note_end(ending, code);
}

size_t size_with_settings(char* const* variables) {
    constexpr size_t most_variables = 1024; // the stack may be small
    if (!monitor.settings.output || monitor.settings.is_site_wide || !variables)
        return 0;
    bool preloaded = false;
    size_t count = 0;
    kernel::Readability memory; // a bad pointer is for the real call to report
    for (; !memory.holds(&variables[count], sizeof(char*)) || variables[count]; ++count) {
        if (!memory.holds(&variables[count], sizeof(char*)) || !memory.holds_text(variables[count]))
            return 0;
        const std::string_view variable = variables[count];
        if (variable.starts_with("IOGAUGE_OUTPUT="))
            return 0;
        preloaded =
            preloaded || (variable.starts_with("LD_PRELOAD=") && std::strstr(variables[count], "libiogauge.so"));
    }
    return preloaded && count < most_variables ? count + monitor.settings.variables().size() + 1 : 0;
}

char* const* add_settings(char* const* variables, char** room) {
    char** out = room;
    while (*variables)
        *out++ = *variables++;
    const auto settings = monitor.settings.variables();
    *std::copy(settings.begin(), settings.end(), out) = nullptr;
    return room;
}

int execute(Entry entry, Entry with_variables, const char* path, char* const* arguments) {
    return execute_with(entry, with_variables, path, arguments, environ);
}

int execute_list(Entry entry, Entry with_variables, const char* path, char* first, va_list rest) {
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char* argument = first; argument; argument = va_arg(counted, char*))
        ++count;
    va_end(counted);

    auto* arguments = static_cast<char**>(alloca(count * sizeof(char*)));
    arguments[0] = first;
    for (size_t index = 1; index < count; ++index)
        arguments[index] = va_arg(rest, char*);
    char* const* variables = entry == with_variables ? va_arg(rest, char* const*) : environ;
    return execute_with(entry, with_variables, path, arguments, variables);
}

int after_child(int result) {
    monitor.process.doubt_positions();
    return result;
}

void note_child(int pid, int status) {
    if (Thread* thread = enter(nullptr))
        runtime::record_child_end(*thread->process, pid, status);
}

} // namespace iogauge::intercept
