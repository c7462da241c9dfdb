#include "command/analysis/sites/resolver.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::analysis {

using recording::Kind;

StackResolver::Module& StackResolver::module_of(const recording::Record& record) {
    const auto stored = record.as<recording::ModuleRecord>();
    std::string_view path = text_of(record.characters(sizeof stored));
    constexpr std::string_view deleted = " (deleted)";
    path.remove_suffix(path.ends_with(deleted) ? deleted.size() : 0);
    const auto [known, is_new] = modules_.try_emplace(
        fmt::format("{} {} {:02x} {}", stored.file_size, stored.modified_ns, fmt::join(stored.build_id, ""), path));
    if (is_new)
        known->second = {std::string(path), stored, nullptr, {}};
    return known->second;
}

uint32_t StackResolver::number_of(Frame frame) {
    const auto [known, is_new] = frame_numbers_.try_emplace(
        std::tuple(frame.line.file, frame.line.line, frame.line.function, frame.owner), frames_.size());
    if (is_new)
        frames_.push_back(std::move(frame));
    return known->second;
}

uint32_t StackResolver::number_of(Stack stack) {
    if (stack.empty())
        return 0;
    const auto [known, is_new] = stack_numbers_.try_emplace(std::move(stack), stacks_.size());
    if (is_new)
        stacks_.push_back(&known->first);
    return known->second;
}

const StackResolver::Address& StackResolver::resolve(Module& module, uint64_t address, bool was_interrupted) {
    const auto [known, is_new] = module.addresses.try_emplace({address, was_interrupted});
    Address& resolved = known->second;
    const Owner owner = is_new ? owner_of_module(module.path) : Owner::user;
    if (!is_new || owner == Owner::monitor)
        return resolved;
    if (!module.file)
        module.file = open_module_file(module.path, module.record);
    ModuleFile& file = *module.file;

    // A return address points after the call instruction and may belong to the next source line, so the byte before it
    // is looked up.
    const uint64_t instruction = was_interrupted ? address : address - 1;
    resolved.is_signal_return = file.is_signal_return(instruction);
    const auto symbol = file.symbol_at(instruction);
    resolved.is_in_interpreter = is_python_interpreter(module.path);
    resolved.runs_python_frames = symbol && symbol->name.starts_with("_PyEval_EvalFrameDefault");
    std::vector<SourceLine> lines = file.lines_at(instruction);
    // The symbol of a static C++ function has its scope and parameters, which DWARF leaves out of the name.
    if (symbol && !lines.empty() &&
        (lines.back().function.empty() || (symbol->name.ends_with(')') && !lines.back().function.ends_with(')'))))
        lines.back().function = symbol->name;
    for (SourceLine& line : lines) {
        const Owner lines_owner = owner == Owner::user ? owner_of_line(line) : owner;
        resolved.frames.push_back(number_of(Frame{
            std::move(line), lines_owner, resolved.is_in_interpreter ? LineGap::no_python_frame : LineGap::none}));
    }
    if (lines.empty()) {
        const std::string name = symbol ? symbol->name : module.path.substr(module.path.rfind('/') + 1);
        // A file that has changed may well have had the line, and its caller must not be blamed for that.
        const bool is_known = symbol || (file.gap != LineGap::file_changed && file.gap != LineGap::file_unreadable);
        resolved.frames.push_back(number_of(Frame{
            {module.path, 0, fmt::format("{}+{:#x}", name, address - (symbol ? symbol->start : 0))},
            is_known || owner != Owner::user ? owner_of_symbol(owner, symbol ? name : "", file.holds_libc) : owner,
            resolved.is_in_interpreter ? LineGap::no_python_frame : file.gap,
            file.holds_libc}));
    }
    return resolved;
}

// Each call of the interpreter's loop gives way to the Python frames that it ran. The interpreter's other frames are
// left out, as they would only bury those.
StackResolver::Stack StackResolver::interleave(std::span<const Address* const> native,
                                               std::span<const PythonFrames::Frame* const> python) {
    Stack stack;
    size_t taken = 0;
    const auto take_one_call = [&] {
        for (bool is_last = false; !is_last && taken < python.size(); ++taken) {
            const auto& [stored, function, file] = *python[taken];
            is_last = stored.is_outermost_of_call != 0;
            // Each import adds half a dozen of these frames, which Python's tracebacks hide too.
            if (taken == 0 || !file.starts_with("<frozen importlib._bootstrap"))
                stack.push_back(number_of(Frame{.line = {std::string(file), stored.line, std::string(function)},
                                                .owner = owner_of_python_file(file),
                                                .is_python = true}));
        }
    };
    bool is_left_out = false;
    for (const Address* address : native) {
        if (address->runs_python_frames)
            take_one_call();
        // libc calls the interpreter only to start a thread. Without those frames, whole stacks share their root with
        // those that were cut short.
        const bool is_libc = address->frames.empty() || frames_[address->frames.back()].owner == Owner::libc;
        is_left_out = address->runs_python_frames || address->is_in_interpreter || (is_left_out && is_libc);
        if (!is_left_out)
            stack.insert(stack.end(), address->frames.begin(), address->frames.end());
    }
    // Python frames remain if the native stack was cut short, or if no symbol marks a part of the interpreter's loop.
    while (taken < python.size())
        take_one_call();
    return stack;
}

std::map<uint32_t, uint32_t> StackResolver::stacks_by_site(const recording::ProcessFile& file) {
    std::map<uint32_t, Module*> modules;
    for (const recording::Record& record : file.records_of(Kind::loaded_module))
        modules.emplace(record.tag.subject, &module_of(record));

    std::map<uint32_t, uint32_t> stacks;
    std::map<uint32_t, std::vector<const Address*>> native_sites;
    std::deque<Address> without_module;
    for (const recording::Record& record : file.records_of(Kind::site)) {
        std::vector<const Address*> addresses;
        for (const recording::Frame frame :
             std::span(reinterpret_cast<const recording::Frame*>(record.payload), record.tag.words)) {
            if (const auto module = modules.find(frame.module); module != modules.end()) {
                const bool was_interrupted = !addresses.empty() && addresses.back()->is_signal_return;
                addresses.push_back(&resolve(*module->second, frame.address, was_interrupted));
            } else if (frame.address != 0) {
                const std::string name = fmt::format("{:#x}", uint64_t{frame.address});
                without_module.push_back({{number_of(Frame{{"", 0, name}, Owner::library, LineGap::no_module})}});
                addresses.push_back(&without_module.back());
            }
        }
        Stack stack;
        for (const Address* address : addresses)
            stack.insert(stack.end(), address->frames.begin(), address->frames.end());
        stacks.emplace(record.tag.subject, number_of(std::move(stack)));
        native_sites.emplace(record.tag.subject, std::move(addresses));
    }

    const PythonFrames python(file);
    for (const recording::Record& record : file.records_of(Kind::python_site)) {
        const auto site = record.as<recording::PythonSite>();
        const auto frames = python.stack_from(site.innermost_frame);
        stacks.emplace(record.tag.subject, frames.empty()
                                               ? stacks[site.native_site]
                                               : number_of(interleave(native_sites[site.native_site], frames)));
    }
    return stacks;
}

const StackResolver::Frame& StackResolver::users_frame(const Stack& stack) const {
    // In a static program, a frame without a source line probably belongs to a linked library, so frames with lines are
    // preferred. Among libc's frames `exit` is preferred, because it best explains the flushing of streams after main
    // returns.
    const auto distance = [&](uint32_t number) {
        const Frame& frame = frames_[number];
        const std::string& name = frame.line.function;
        const bool is_exit = name == "exit" || name == "__GI_exit" || name.starts_with("exit+");
        return std::tuple(frame.owner, frame.may_be_linked_library, frame.owner == Owner::libc && !is_exit);
    };
    return frames_[*std::min_element(stack.begin(), stack.end(),
                                     [&](uint32_t a, uint32_t b) { return distance(a) < distance(b); })];
}

SourceLine StackResolver::place_of(uint32_t stack) const {
    return stack != 0 ? users_frame(*stacks_[stack]).line : SourceLine{};
}

void StackResolver::describe(uint32_t stack, CallSiteRow& row) const {
    row.place = place_of(stack);
    row.gap = stack != 0 ? users_frame(*stacks_[stack]).gap : LineGap::no_module;
    if (stack == 0)
        return;
    for (const uint32_t frame : *stacks_[stack]) {
        auto& [file, line, function] = row.stack.emplace_back(frames_[frame].line);
        // Flame graphs merge frames by name. A script may be all one function, and every module's is "<module>".
        if (frames_[frame].is_python)
            function += " (" + file.substr(file.rfind('/') + 1) + (line != 0 ? ':' + std::to_string(line) : "") + ')';
    }
}

} // namespace iogauge::analysis
