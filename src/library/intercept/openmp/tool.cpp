// The tool that LLVM's runtime reports to, through OMPT. The OpenMP standard fixes these types and numbers, so the
// build needs no header of the runtime's.
#include "library/intercept/openmp/tool.hpp"

#include "library/intercept/openmp/constructs.hpp"
#include "library/intercept/openmp/runtimes.hpp"
#include "library/loader/libc.hpp"

#include <strings.h>

namespace iogauge::intercept::openmp {
namespace {

using Data = void*; // ompt_data_t: a word that the runtime keeps for the tool
using Function = void();
using LookUp = Function*(const char* name);

struct Tool {
    int (*initialize)(LookUp*, int device, Data*);
    void (*finalize)(Data*);
    Data data;
};
using StartTool = Tool*(unsigned version, const char* runtime);
constexpr const char* start_tool_name = "ompt_start_tool";

enum Callback : int { implicit_task = 7, mutex_released = 17, work = 20, sync_region = 23, mutex_acquire = 26 };
constexpr int scope_begin = 1;
constexpr int scope_end = 2;
constexpr int task_implicit = 2;
constexpr int mutex_critical = 5;

// A worker learns that a region has ended only when the next one begins, so it joins a list in the region's data and
// the master writes the end time for each worker in that list. A task's data points to the list for a master, and
// otherwise to one of these two markers.
constinit Data as_worker = nullptr;
constinit Data alone = nullptr;

void begin_task(Data* region, Data* task, unsigned threads, unsigned index) {
    const bool is_worker = region && index != 0;
    *task = is_worker ? &as_worker : region && threads > 1 ? region : &alone;
    with_regions([&](ThreadRegions& slot) {
        runtime::Region* parallel = slot.construct(Construct::parallel);
        if (is_worker && parallel) {
            slot.expect_end_in(&parallel->totals->ends_by);
            push_front(*reinterpret_cast<ThreadRegions**>(region), &slot, &ThreadRegions::next_worker);
        }
        slot.enter(parallel, true);
    });
}

void end_task(Data* task) {
    auto* const list = static_cast<Data*>(std::exchange(*task, nullptr));
    if (list != &as_worker && list != &alone) {
        const Ticks time = now();
        for (auto* worker = static_cast<ThreadRegions*>(exchange(*list, nullptr)); worker; worker = worker->next_worker)
            if (worker->expected_end)
                store(*worker->expected_end, time);
    }
    with_regions([&](ThreadRegions& slot) {
        slot.exit(slot.construct(Construct::parallel));
        if (list == &as_worker)
            slot.expect_end_in(nullptr);
    });
}

void on_implicit_task(int endpoint, Data* region, Data* task, unsigned threads, unsigned index, int flags) {
    if (endpoint == scope_begin && task && (flags & task_implicit) != 0)
        begin_task(region, task, threads, index);
    else if (endpoint == scope_end && task && *task)
        end_task(task);
}

void on_sync_region(int kind, int endpoint, Data*, Data* task, const void*) {
    const bool is_barrier = kind <= 4 || (kind >= 8 && kind <= 10); // not taskwait, taskgroup or reduction
    if (!is_barrier || !task || !*task)                             // outside a parallel region, nobody waits
        return;
    if (endpoint == scope_begin)
        enter_construct(Construct::barrier);
    else if (endpoint == scope_end)
        exit_construct(Construct::barrier);
}

void on_mutex_acquire(int kind, unsigned, unsigned, uint64_t, const void*) {
    if (kind == mutex_critical)
        enter_construct(Construct::critical);
}

void on_mutex_released(int kind, uint64_t, const void*) {
    if (kind == mutex_critical)
        exit_construct(Construct::critical);
}

void on_work(int type, int endpoint, Data*, Data*, uint64_t, const void*) {
    if (endpoint == scope_end)
        return;
    if (type == 1 || (type >= 10 && type <= 13)) // since OpenMP 5.2, each schedule has its number
        mark_construct(Construct::loop);
    else if (type == 2)
        mark_construct(Construct::section);
    else if (type == 3 || type == 4) // for the thread that runs it, and for the others
        mark_construct(Construct::single);
}

int initialize(LookUp* look_up, int, Data*) {
    auto* set = reinterpret_cast<int (*)(Callback, Function*)>(look_up("ompt_set_callback"));
    if (!set)
        return 0;
    set(implicit_task, reinterpret_cast<Function*>(&on_implicit_task));
    set(sync_region, reinterpret_cast<Function*>(&on_sync_region));
    set(mutex_acquire, reinterpret_cast<Function*>(&on_mutex_acquire));
    set(mutex_released, reinterpret_cast<Function*>(&on_mutex_released));
    set(work, reinterpret_cast<Function*>(&on_work));
    return 1;
}

// Finds the next ompt_start_tool after the object that holds `address`. A runtime's own definition is skipped, because
// it only forwards to the next one.
void* tool_after(const void* address) {
    bool follows = false;
    void* found = nullptr;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (follows && !found && !is_runtime(object))
            found = object.address_of(start_tool_name);
        follows = follows || object.extent().holds(address);
    });
    return found;
}

// Whether there are tools that the runtime tries only if no loaded object offers one: those in OMP_TOOL_LIBRARIES, and
// its own tool for ThreadSanitizer.
bool has_later_tools() {
    return !find_variable(libc::environment(), "OMP_TOOL_LIBRARIES").empty() || find_symbol("__tsan_init");
}

void note_unseen() {
    if (Thread* thread = recorded_thread())
        thread->process->store.note(recording::openmp_unseen);
}

constinit bool was_asked = false;

} // namespace

void note_if_never_asked() {
    if (load(was_asked) || !monitor.settings.output)
        return;
    const std::string_view setting = find_variable(libc::environment(), "OMP_TOOL");
    bool is_passed_over = !setting.empty() && strncasecmp(setting.data(), "enabled", sizeof "enabled") != 0;
    // The objects before this one were there from the start, so they can be read without the loader's lock.
    for (const link_map* map = libc::first_object(); map && !LoadedObject(*map).is_own(); map = map->l_next)
        is_passed_over = is_passed_over || LoadedObject(*map).definition(start_tool_name);
    if (is_passed_over && find_symbol("__kmpc_fork_call"))
        note_unseen();
}

// The runtime accepts only one tool, so a tool of the program's takes priority over this library's.
extern "C" IOGAUGE_EXPORT void* ompt_start_tool(unsigned version, const char* runtime) {
    static constinit Tool own{initialize, [](Data*) {}, nullptr};
    store(was_asked, true);
    auto* next = reinterpret_cast<StartTool*>(tool_after(&own));
    Tool* programs = next ? next(version, runtime) : nullptr;
    if (!programs && recorded_thread() && !has_later_tools())
        return &own;
    note_unseen();
    return programs;
}

} // namespace iogauge::intercept::openmp
