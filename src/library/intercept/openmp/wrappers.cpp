#include "library/intercept/openmp/wrappers.hpp"

#include "library/intercept/openmp/constructs.hpp"

namespace iogauge::intercept::openmp {
namespace {

void run_body(void* argument) {
    const Fork& fork = *static_cast<const Fork*>(argument);
    const Team outer = join(fork.team);
    if (fork.is_counted)
        enter_construct(Construct::parallel);
    if (fork.is_counted && fork.role == Role::parallel_loop)
        mark_construct(Construct::loop);
    reinterpret_cast<void (*)(Word)>(fork.body)(fork.data);
    if (fork.is_counted)
        exit_construct(Construct::parallel);
    join(outer);
}

void record_beginning(Role role) {
    if (role == Role::barrier || role == Role::work_end)
        enter_construct(Construct::barrier);
    if (role == Role::critical_start)
        enter_construct(Construct::critical);
    if (role == Role::loop_setup || role == Role::loop_start)
        mark_construct(Construct::loop);
    if (role == Role::loop_start || role == Role::loop_next)
        mark_construct(Construct::loop_chunk);
    if (role == Role::section)
        mark_construct(Construct::section);
    if (role == Role::single)
        mark_construct(Construct::single);
}

} // namespace

Step begin(Request request) {
    const Route route = route_of(request);
    const bool is_counted = route.is_counted && recorded_thread();
    if (is_counted)
        record_beginning(request.role);
    return {route.next, is_counted};
}

void end(Role role) {
    exit_construct(role == Role::critical_end ? Construct::critical : Construct::barrier);
}

void* Fork::prepare(Request request, Word& given_body, Word& given_data) {
    const Route route = route_of(request, &team);
    is_counted = route.is_counted && recorded_thread();
    if (is_counted || route.needs_team) {
        role = request.role;
        if (role == Role::parallel_reductions)
            reductions = *reinterpret_cast<const Word*>(given_data);
        body = std::exchange(given_body, reinterpret_cast<Word>(&run_body));
        data = std::exchange(given_data, reinterpret_cast<Word>(this));
    }
    return route.next;
}

} // namespace iogauge::intercept::openmp
