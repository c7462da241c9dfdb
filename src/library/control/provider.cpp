// The C interface for the PAPI component.
#include "iogauge/provider.h"

#include "core/base/text.hpp"
#include "library/control/event_set.hpp"
#include "library/control/heap.hpp"
#include "library/loader/libc.hpp"

using namespace iogauge;
using control::EventSet;

struct iogauge_set : EventSet {};

namespace {

size_t catalogue_size(iogauge_catalogue catalogue) {
    return catalogue == IOGAUGE_APPIO_EVENTS ? events_of(Family::appio).size() : all_events().size();
}

// The events of single MPI functions come last, and are not listed.
size_t listed_count(iogauge_catalogue catalogue) {
    const auto events = all_events().first(catalogue_size(catalogue));
    const auto is_of_function = [](const Event& event) { return event.mpi.scope == MpiMeasure::of_function; };
    return std::ranges::find_if(events, is_of_function) - events.begin();
}

// The qualifier whose example the request is, or null.
const control::Qualifier* example_in(const control::EventRequest& request) {
    const char* colon = std::strchr(request.name, ':');
    for (const control::Qualifier& qualifier : control::qualifiers())
        if (colon && std::strcmp(colon + 1, qualifier.example) == 0)
            return &qualifier;
    return nullptr;
}

} // namespace

iogauge_health iogauge_provider_open(const void* inside_papi) {
    static constinit bool opened = false;
    if (!exchange(opened, true))
        libc::at_fork(EventSet::read_sets_of_this_thread, nullptr, EventSet::watch_again_in_child);
    control::begin_measuring_clock();
    if (const auto papi = object_holding(inside_papi); papi && papi->file_name().starts_with("libpapi"))
        runtime::monitor.papi_code = papi->extent();

    const runtime::BlindSpots blind = runtime::monitor.interception.blind_spots();
    return {.disabled_reason = blind.all_calls ? "libpapi was loaded after libc, and rebinding is off or failed its "
                                                 "self-test; set LD_PRELOAD to libiogauge.so"
                                               : nullptr,
            .caveat = blind.inline_stdio ? "I/O counts without the stdio hooks: inline and formatted-input stream "
                                           "bytes, and stream times, are not seen"
                                         : nullptr};
}

int iogauge_event_count(iogauge_catalogue catalogue) {
    return static_cast<int>(listed_count(catalogue));
}

iogauge_status iogauge_event_find(iogauge_catalogue catalogue, const char* name, unsigned* code, const char** reason) {
    const Event* event = find_event({name, std::min(std::string_view(name).find(':'), std::strlen(name))});
    if (!event || static_cast<size_t>(event - all_events().data()) >= catalogue_size(catalogue))
        return IOGAUGE_UNKNOWN_EVENT;
    return control::find_code(name, *code, *reason);
}

iogauge_status iogauge_event_describe(unsigned code, iogauge_event* event) {
    const auto request = control::request_of(code);
    if (!request)
        return IOGAUGE_UNKNOWN_EVENT;
    const control::Qualifier* qualifier = example_in(*request);
    *event = {request->name, request->event->description, unit_name(request->event->unit),
              qualifier ? qualifier->help : nullptr};
    return IOGAUGE_OK;
}

iogauge_status iogauge_event_next(iogauge_catalogue catalogue, unsigned* code) {
    const auto request = control::request_of(*code);
    const size_t next = request ? request->event - all_events().data() + 1 : SIZE_MAX;
    if (next >= listed_count(catalogue))
        return IOGAUGE_UNKNOWN_EVENT;
    *code = next;
    return IOGAUGE_OK;
}

iogauge_status iogauge_event_next_qualifier(unsigned* code) {
    const auto request = control::request_of(*code);
    if (!request || request->event != all_events().data())
        return IOGAUGE_UNKNOWN_EVENT;
    const auto all = control::qualifiers();
    const control::Qualifier* current = example_in(*request);
    const size_t next = current ? current - all.data() + 1 : 0;
    if (next == all.size())
        return IOGAUGE_UNKNOWN_EVENT;
    char name[128];
    TextBuilder(name) << request->event->name << ":" << all[next].example;
    const char* reason = nullptr;
    return control::find_code(name, *code, reason);
}

const char* iogauge_event_overflow_refusal(unsigned code) {
    const auto request = control::request_of(code);
    if (!request || request->event->behaviour != Behaviour::sum)
        return "only an event that is a sum can overflow, not a mean, a level or a state";
    if (request->whole_job)
        return "an event with :scope=job cannot overflow; set the threshold in each process";
    return request->pid != 0 ? "an event with :pid cannot overflow; set the threshold in that process" : nullptr;
}

iogauge_set* iogauge_set_create() {
    return control::create<iogauge_set>();
}

void iogauge_set_destroy(iogauge_set* set) {
    // An overflow handler that cleans up its own set returns into it.
    if (set && !set->is_in_handler())
        control::destroy(set);
}

iogauge_status iogauge_set_put(iogauge_set* set, int position, unsigned code) {
    const auto request = control::request_of(code);
    return request ? set->put(position, *request) : IOGAUGE_UNKNOWN_EVENT;
}

void iogauge_set_remove(iogauge_set* set, int position) {
    set->remove(position);
}

iogauge_status iogauge_set_attach(iogauge_set* set, int tid) {
    return set->attach(tid);
}

const char* iogauge_set_problem(const iogauge_set* set) {
    return set->problem();
}

void iogauge_set_arm(iogauge_set* set, int position, long long threshold, iogauge_overflow_handler handler,
                     void* context) {
    set->arm(position, threshold, handler, context);
}

iogauge_status iogauge_set_start(iogauge_set* set) {
    return set->start();
}

long long* iogauge_set_read(iogauge_set* set) {
    return set->read();
}

void iogauge_set_reset(iogauge_set* set) {
    set->reset();
}

void iogauge_set_stop(iogauge_set* set) {
    set->stop();
}
