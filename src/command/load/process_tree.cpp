#include "command/load/process_tree.hpp"

#include "core/base/text.hpp"

#include <numeric>

namespace iogauge::analysis {
namespace {

using recording::ChildEnd;
using recording::Ending;
using recording::Header;
using recording::ProcessAccount;

bool has_trait(const ProcessNode& node, recording::Trait trait) {
    return (node.first().traits & trait) != 0;
}

// Moments on one host are compared in ticks, which all its processes share.
Ticks start_of(const ProcessNode* node) {
    return node->first().start_ticks;
}

Ticks one_second(const ProcessNode& node) {
    return static_cast<Ticks>(ns_per_second / std::max(node.first().ns_per_tick, 0.01));
}

// Keeps damaged input from making a process its own ancestor.
class Forest {
public:
    explicit Forest(size_t size) : roots_(size) { std::iota(roots_.begin(), roots_.end(), 0); }

    // False if the two are in one tree already.
    bool join(size_t child, size_t parent) {
        const size_t root = root_of(parent);
        return std::exchange(roots_[root_of(child)], root) != root;
    }

private:
    size_t root_of(size_t node) {
        while (roots_[node] != node)
            node = roots_[node] = roots_[roots_[node]];
        return node;
    }

    std::vector<size_t> roots_;
};

// Gives the ends that have no pid of a recorded process to the children that can have had no other.
void match_nameless_ends(ProcessNode& waiter, std::vector<const ChildEnd*> ends) {
    std::vector<ProcessNode*> children;
    std::ranges::copy_if(waiter.children, std::back_inserter(children),
                         [](const ProcessNode* child) { return !child->waiter; });
    std::ranges::sort(ends, {}, &ChildEnd::ticks);
    std::vector<ProcessNode*> open;
    auto next = children.begin();
    for (const ChildEnd* end : ends) {
        for (; next != children.end() && start_of(*next) <= end->ticks; ++next)
            open.push_back(*next);
        // The parent of a namespace's first process knows it by another id.
        const auto may_be_meant = [&](const ProcessNode* child) {
            return (end->pid == 0 ? !has_trait(*child, recording::began_by_fork)
                                  : has_trait(*child, recording::parent_outside)) &&
                   child->end() <= end->ticks;
        };
        constexpr size_t most_open = 64;
        if (open.size() <= most_open && std::ranges::count_if(open, may_be_meant) == 1) {
            ProcessNode* child = *std::ranges::find_if(open, may_be_meant);
            child->waiter = &waiter;
            child->seen_end = *end;
            std::erase(open, child);
        } else {
            ++waiter.unmeasured_ends;
        }
    }
}

} // namespace

Ticks ProcessNode::end() const {
    if (last().end_ticks != 0 && last().ending != Ending::detached && !became_unmeasured())
        return last().end_ticks;
    return seen_end ? seen_end->ticks : 0;
}

bool ProcessNode::is_top() const {
    return !parent && possible_ancestors.empty() && !has_trait(*this, recording::began_by_fork);
}

ProcessNode& ProcessTree::add(const Image& image, const recording::ProcessFile& file) {
    ProcessNode& node = nodes_[image.process];
    const Header& header = image.header;
    ProgramRun run{
        &header, file.account, {file.account.own_bytes_read, header.own_bytes_written}, file.totals_by_thread.size()};
    for (const Direction direction : directions)
        for (const Totals* totals : {&file.totals, &file.library_totals})
            run.explained[direction] +=
                recording::accounted_bytes(*totals, direction, (header.notes & recording::stdio_unhooked) == 0);

    const auto place =
        std::ranges::upper_bound(node.programs, header.start_boottime_ns, {},
                                 [](const ProgramRun& other) { return other.header->start_boottime_ns; });
    const std::vector<std::string> command =
        file.arguments.empty() ? std::vector{std::string(text_of(header.program))} : file.arguments;
    if (place == node.programs.begin()) {
        node.first_command = command;
        node.job = file.job;
    }
    if (place == node.programs.end()) {
        node.last_command = command;
        node.is_running = image.is_running;
    }
    node.programs.insert(place, run);
    node.child_ends.insert(node.child_ends.end(), file.child_ends.begin(), file.child_ends.end());
    node.launcher_account = file.kernel_account;
    return node;
}

std::span<ProcessNode* const> ProcessTree::with_id(const Header& on_host, int pid) const {
    const auto found = by_id_.find({text_of(on_host.host), pid});
    return found == by_id_.end() ? std::span<ProcessNode* const>() : found->second;
}

void ProcessTree::link_parents() {
    Forest forest(nodes_.size());
    for (ProcessNode* child : ordered_) {
        const Header& header = child->first();
        // An id can be used again. A forked parent's recording may begin after its child's, at its own first call.
        ProcessNode* parent = nullptr;
        for (ProcessNode* candidate : with_id(header, header.parent_pid)) {
            if ((candidate->first().pid_namespace == header.pid_namespace) ==
                has_trait(*child, recording::parent_outside))
                continue;
            const bool is_later = start_of(candidate) > start_of(child);
            if (is_later && (parent || !has_trait(*candidate, recording::began_by_fork)))
                break;
            const bool had_ended = candidate->end() != 0 && candidate->end() + one_second(*child) < start_of(child);
            parent = had_ended ? nullptr : candidate;
        }
        if (parent && !child->is_launcher() && forest.join(child - nodes_.data(), parent - nodes_.data())) {
            child->parent = parent;
            parent->children.push_back(child);
        }
    }
}

void ProcessTree::link_ends() {
    std::map<ProcessNode*, std::vector<const ChildEnd*>> nameless;
    for (ProcessNode* waiter : ordered_) {
        for (const ChildEnd& end : waiter->child_ends) {
            ProcessNode* child = nullptr;
            for (ProcessNode* candidate : with_id(waiter->first(), end.pid))
                if (candidate->first().pid_namespace == waiter->first().pid_namespace &&
                    start_of(candidate) <= end.ticks)
                    child = candidate;
            if (child && child != waiter && !child->waiter && !child->is_launcher() &&
                (child->parent == waiter || start_of(child) >= start_of(waiter))) {
                child->waiter = waiter;
                child->seen_end = end;
            } else if (end.ending != Ending::unknown) {
                nameless[waiter].push_back(&end);
            }
        }
    }
    for (auto& [waiter, ends] : nameless)
        match_nameless_ends(*waiter, std::move(ends));
}

void ProcessTree::count_unmeasured_programs() {
    for (ProcessNode* node : ordered_) {
        for (const ProgramRun& run : node->programs)
            node->unmeasured_programs += static_cast<int64_t>(run.account.programs_started % INT32_MAX);
        if (node->parent && !has_trait(*node, recording::began_by_fork))
            --node->parent->unmeasured_programs;
    }
    // A forked child that had no recording yet has let its children count in its parent's file.
    for (auto node = ordered_.rbegin(); node != ordered_.rend(); ++node)
        if ((*node)->unmeasured_programs < 0 && (*node)->parent && has_trait(**node, recording::began_by_fork))
            (*node)->parent->unmeasured_programs += std::exchange((*node)->unmeasured_programs, 0);
}

void ProcessTree::find_possible_ancestors() {
    constexpr size_t most_candidates = 64;
    std::map<std::string_view, std::vector<ProcessNode*>> starters_by_host;
    std::map<std::string_view, std::vector<ProcessNode*>> launchers_by_host;
    for (ProcessNode* node : ordered_) {
        std::vector<ProcessNode*>& starters = starters_by_host[text_of(node->first().host)];
        std::vector<ProcessNode*>& launchers = launchers_by_host[text_of(node->first().host)];
        if (!node->parent && !node->is_launcher()) {
            for (size_t index = starters.size(); index-- > 0 && node->possible_ancestors.size() < most_candidates;) {
                ProcessNode* starter = starters[index];
                if (starter->end() == 0 || starter->end() >= start_of(node) ||
                    starter->has(ProcessAccount::left_children))
                    node->possible_ancestors.push_back(starter);
                else
                    starters.erase(starters.begin() + static_cast<ptrdiff_t>(index));
            }
            for (ProcessNode* launcher : launchers)
                if (launcher->first().rank == node->first().rank || launcher->first().rank < 0)
                    if (launcher->end() == 0 || launcher->end() >= start_of(node))
                        node->possible_ancestors.push_back(launcher);
            // A program whose parent ends at once is an orphan before it can ask for its parent's id.
            const auto has_just_left_it = [&](const ProcessNode* starter) {
                return starter->unmeasured_programs > 0 && starter->has(ProcessAccount::left_children) &&
                       starter->end() + one_second(*node) > start_of(node);
            };
            if (const auto starter = std::ranges::find_if(node->possible_ancestors, has_just_left_it);
                starter != node->possible_ancestors.end() && node->first().parent_pid <= 1 &&
                !has_trait(*node, recording::began_by_fork))
                --(*starter)->unmeasured_programs;
        }
        if (node->is_launcher())
            launchers.push_back(node);
        else if (node->unmeasured_programs > 0 || node->became_unmeasured())
            starters.push_back(node);
    }
}

void ProcessTree::link() {
    for (ProcessNode& node : nodes_)
        if (!node.programs.empty())
            ordered_.push_back(&node);
    std::ranges::stable_sort(ordered_, {}, [](const ProcessNode* node) { return node->first().start_realtime_ns; });
    for (ProcessNode* node : ordered_)
        by_id_[{text_of(node->first().host), node->first().pid}].push_back(node);
    link_parents();
    link_ends();
    count_unmeasured_programs();
    find_possible_ancestors();
}

} // namespace iogauge::analysis
