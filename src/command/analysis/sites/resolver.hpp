// Turns stored stacks into source lines. A module or an address is looked up once for all processes.
#pragma once

#include "command/analysis/sites/module_file.hpp"
#include "command/analysis/sites/ownership.hpp"
#include "command/analysis/sites/python_frames.hpp"

#include <deque>

namespace iogauge::analysis {

class StackResolver {
public:
    // Maps each of a process's call sites to a stack number. Stacks that resolve to the same frames share a number, and
    // the empty stack has number 0.
    std::map<uint32_t, uint32_t> stacks_by_site(const recording::ProcessFile& file);

    // Fills in `place`, `stack` and `gap`.
    void describe(uint32_t stack, CallSiteRow& row) const;
    [[nodiscard]] SourceLine place_of(uint32_t stack) const;

private:
    struct Frame {
        SourceLine line;
        Owner owner = Owner::user;
        LineGap gap = LineGap::none;
        bool may_be_linked_library = false; // has no line, in a static program
        bool is_python = false;
    };
    struct Address {
        std::vector<uint32_t> frames; // innermost first
        bool is_signal_return = false;
        bool is_in_interpreter = false;
        bool runs_python_frames = false; // It is in the interpreter's loop.
    };
    struct Module {
        std::string path;
        recording::ModuleRecord record;
        std::unique_ptr<ModuleFile> file;
        std::map<std::pair<uint64_t, bool>, Address> addresses;
    };
    using Stack = std::vector<uint32_t>;

    Module& module_of(const recording::Record& record);
    const Address& resolve(Module& module, uint64_t address, bool was_interrupted);
    // Both stacks are innermost first.
    Stack interleave(std::span<const Address* const> native, std::span<const PythonFrames::Frame* const> python);
    uint32_t number_of(Frame frame);
    uint32_t number_of(Stack stack);
    [[nodiscard]] const Frame& users_frame(const Stack& stack) const;

    std::map<std::string, Module> modules_; // by path and version
    std::deque<Frame> frames_;
    std::map<std::tuple<std::string, uint32_t, std::string, Owner>, uint32_t> frame_numbers_;
    std::map<Stack, uint32_t> stack_numbers_;
    std::vector<const Stack*> stacks_{nullptr};
};

} // namespace iogauge::analysis
