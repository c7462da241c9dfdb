#include "command/load/resource_use.hpp"

namespace iogauge::analysis {
namespace {

using recording::Usage;

bool has_own_figures(const ProcessNode& node) {
    return node.end() != 0 && node.end() == node.last().end_ticks &&
           node.programs.back().account.with_children.is_known != 0;
}

Usage with_children(const ProcessNode& node) {
    if (node.is_launcher()) {
        Usage sum{};
        sum.is_known = !node.child_ends.empty();
        for (const recording::ChildEnd& end : node.child_ends)
            sum.add(end.usage);
        return sum;
    }
    if (has_own_figures(node))
        return node.programs.back().account.with_children;
    return node.seen_end ? node.seen_end->usage : Usage{};
}

// A process that was killed or trapped could not say what it had used. What was seen of it from outside includes the
// children that it had waited for, and its peak includes that of the process that it was forked from.
Usage derived_usage(const ProcessNode& node) {
    Usage usage = with_children(node);
    uint64_t others_peak = node.programs.back().account.inherited_peak;
    const auto take_off = [&](const Usage& child) {
        usage.subtract(child);
        others_peak = std::max(others_peak, child.peak_memory);
    };
    for (const recording::ChildEnd& end : node.child_ends)
        take_off(end.usage);
    if (node.last().source != recording::Source::replacement)
        for (const ProcessNode* child : node.children)
            if (child->end() != 0 && child->end() < node.end())
                take_off(with_children(*child));
    if (usage.peak_memory <= others_peak)
        usage.peak_memory = 0;
    return usage;
}

Usage own_usage(const ProcessNode& node) {
    const Usage& stated = node.programs.back().account.own;
    Usage usage = has_own_figures(node) && stated.is_known != 0 ? stated : derived_usage(node);
    // Before its first exec, a forked child is only a copy of its parent.
    for (const ProgramRun& run : node.programs)
        if ((run.header->traits & recording::began_by_fork) == 0 && usage.peak_memory != 0)
            usage.peak_memory = std::max(usage.peak_memory, run.account.own.peak_memory);
    return usage;
}

uint64_t written_for_recording(const ProcessNode& node) {
    uint64_t bytes = 0;
    for (const ProgramRun& run : node.programs)
        bytes += run.account.own_storage_bytes;
    return node.is_launcher() ? 0 : bytes;
}

ResourceUse use_of(Usage usage, ByDirection<bool> storage_is_uncounted, uint64_t for_recording) {
    if (usage.is_known == 0)
        return {};
    ResourceUse use{.cpu_time = usage.cpu_ns, .kernel_time = usage.kernel_ns, .major_faults = usage.major_faults};
    if (usage.peak_memory != 0)
        use.peak_memory = usage.peak_memory;
    usage.storage_bytes[writing] = excess(usage.storage_bytes[writing], for_recording);
    for (const Direction direction : directions)
        if (!storage_is_uncounted[direction])
            use.storage_bytes[direction] = usage.storage_bytes[direction];
    return use;
}

} // namespace

void add_resource_use(Job& job, const std::vector<ProcessNode*>& nodes, const std::vector<const ProcessNode*>& roots) {
    ByDirection<bool> storage_is_uncounted{};
    uint64_t for_recording = 0;
    for (const ProcessNode* node : nodes) {
        if (node->row)
            job.processes[*node->row].use =
                use_of(own_usage(*node), node->storage_is_uncounted, written_for_recording(*node));
        for_recording += written_for_recording(*node);
        for (const Direction direction : directions)
            storage_is_uncounted[direction] |= node->storage_is_uncounted[direction];
    }
    Usage sum{};
    sum.is_known = !roots.empty();
    for (const ProcessNode* root : roots)
        sum.add(with_children(*root));
    job.use = use_of(sum, storage_is_uncounted, for_recording);
}

} // namespace iogauge::analysis
