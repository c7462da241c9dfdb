// Reads the calling thread's Python frames from CPython's own structures. They stand still while the thread is inside a
// call, whoever holds the interpreter's lock. IOGAUGE_PYTHON_LINES=0 turns this off.
#pragma once

#include "core/recording/call_sites.hpp"

#include <span>
#include <string_view>

#pragma GCC visibility push(hidden)
namespace iogauge::stacks::cpython {

enum class Presence : uint8_t { absent, unknown, understood };

// Looks for an interpreter among the loaded objects. It calls the loader, so wrappers must not call it.
Presence find_interpreter();
// Call once if the interpreter is understood, before any frame is read.
void watch_code_objects();

bool is_interpreters_code(const void* address);

// Null in a thread that has never run Python code, and while the interpreter shuts down.
const void* own_thread_state();

// Where one frame is in its code.
struct Position {
    const void* code;
    // Stands for the code and the instruction. Another code object at the same address has other keys.
    uint64_t key;
    int32_t instruction;
    bool is_outermost_of_call; // as in recording::PythonFrame
};

// A reader belongs to one thread at a time, and its memory must never be freed.
class FrameReader {
public:
    struct Frames {
        std::span<const Position> positions; // innermost first
        uint64_t key = 0;
        bool failed_trial = false; // The structures are not what this version should have.
    };

    // Call once. The interpreter's shutdown then waits for this reader between `read` and `finish`.
    void enlist();
    // The interpreter must be on the thread's native stack, with no signal handler in between.
    Frames read(const void* thread_state, int pid);
    // After this, the positions must not be used.
    void finish();

    static void await_all();

private:
    template <bool is_trial>
    Frames walk(const std::byte* frame);

    FrameReader* next_ = nullptr;
    int reading_in_ = 0; // a process id, because a forked child inherits the readers of threads that it lacks
    Position positions_[recording::deepest_python_stack];
};

// 0 for an instruction that belongs to no line.
uint32_t line_of(const Position& position);
// Whether the interpreter made this frame for its own purposes. Its tracebacks leave such frames out too.
bool is_artificial(const Position& position);
// Writes the function's name and its file's name in UTF-8, each with a NUL, and returns what it wrote.
std::string_view names_of(const Position& position, std::span<char> buffer);

} // namespace iogauge::stacks::cpython
#pragma GCC visibility pop
