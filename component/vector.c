/* The PAPI vectors `iogauge` and `appio`. They only translate: the counting is behind provider.h. */
#include <stdio.h>
#include <string.h>

#include "papi.h"

#include "papi_internal.h"
#include "papi_vector.h"

#include "extras.h"
#include "threads.h"

#include "iogauge/provider.h"

/* In every PAPI, but declared only in a header for Blue Gene. */
int _papi_hwi_publish_error(char* error);

papi_vector_t _iogauge_vector;
papi_vector_t _appio_vector;

/* PAPI passes the positions that overflowed as the bits of one word. */
enum { OVERFLOW_POSITIONS = 64 };

struct control {
    struct iogauge_set* set;
    EventSetInfo_t* overflowing;
    int papi_codes[IOGAUGE_MAX_EVENTS_IN_SET]; /* by position; 0 where free */
};

static int papi_status(enum iogauge_status status) {
    static const int codes[] = {PAPI_OK, PAPI_ENOEVNT, PAPI_ENOMEM, PAPI_EPERM};
    return codes[status];
}

/* Gives an error code for which PAPI_strerror returns this text. */
static int refuse(const char* reason) {
    return _papi_hwi_publish_error((char*)reason);
}

static int set_status(const struct control* control, enum iogauge_status status) {
    return status == IOGAUGE_EXPLAINED ? refuse(iogauge_set_problem(control->set)) : papi_status(status);
}

static int init_component(int index, enum iogauge_catalogue catalogue) {
    PAPI_component_info_t* info = &_papi_hwd[index]->cmp_info;
    const struct iogauge_health health = iogauge_provider_open(&_iogauge_vector);
    info->CmpIdx = index;
    info->num_native_events = iogauge_event_count(catalogue);
    if (health.caveat)
        snprintf(info->description, sizeof info->description, "%s", health.caveat);
    if (!health.disabled_reason)
        return PAPI_OK;
    snprintf(info->disabled_reason, sizeof info->disabled_reason, "%s", health.disabled_reason);
    return info->disabled = PAPI_ECMP;
}

static int shutdown_component(void) {
    return PAPI_OK;
}

static int no_thread_state(hwd_context_t* context) {
    (void)context;
    return PAPI_OK;
}

static int init_control_state(hwd_control_state_t* state) {
    memset(state, 0, sizeof(struct control));
    return PAPI_OK;
}

static int need_set(struct control* control) {
    if (!control->set)
        control->set = iogauge_set_create();
    return control->set ? PAPI_OK : PAPI_ENOMEM;
}

static int cleanup_eventset(hwd_control_state_t* state) {
    iogauge_set_destroy(((struct control*)state)->set);
    return init_control_state(state);
}

/* After a removal PAPI moves its last entry into the hole, forgets that entry's code, and keeps the old positions. So
   an event stays at its position for good, and its code is given back from here. */
static int update_control_state(hwd_control_state_t* state, NativeInfo_t* events, int count, hwd_context_t* context) {
    struct control* control = state;
    char kept[IOGAUGE_MAX_EVENTS_IN_SET] = {0};
    (void)context;
    if (count > 0 && need_set(control) != PAPI_OK)
        return PAPI_ENOMEM;
    for (int i = 0; i < count; i++) {
        if (events[i].ni_position >= 0) {
            kept[events[i].ni_position] = 1;
            events[i].ni_papi_code = control->papi_codes[events[i].ni_position];
        }
    }
    for (int position = 0; position < IOGAUGE_MAX_EVENTS_IN_SET; position++) {
        if (!kept[position] && control->papi_codes[position] != 0) {
            control->papi_codes[position] = 0;
            iogauge_set_remove(control->set, position);
        }
    }
    for (int i = 0, position = 0; i < count; i++) {
        if (events[i].ni_position >= 0)
            continue;
        while (control->papi_codes[position] != 0)
            position++;
        const enum iogauge_status status = iogauge_set_put(control->set, position, (unsigned)events[i].ni_event);
        if (status != IOGAUGE_OK)
            return set_status(control, status);
        control->papi_codes[position] = events[i].ni_papi_code;
        events[i].ni_position = position;
    }
    return PAPI_OK;
}

static void on_overflow(void* component, int position, const void* caller) {
    _papi_hwi_context_t no_signal = {0};
    ThreadInfo_t* thread = NULL;
    _papi_hwi_dispatch_overflow_signal(&no_signal, (void*)caller, NULL, (long long)(1ULL << position), 0, &thread,
                                       ((papi_vector_t*)component)->cmp_info.CmpIdx);
}

static int position_of(EventSetInfo_t* set, int papi_code) {
    const int index = _papi_hwi_lookup_EventCodeIndex(set, (unsigned)papi_code);
    return index < 0 ? -1 : set->EventInfoArray[index].pos[0];
}

/* `index` is stale after a removal, so the thresholds are looked up by code when the set starts. */
static int set_overflow(EventSetInfo_t* set, int index, int threshold) {
    (void)index;
    ((struct control*)set->ctl_state)->overflowing = set;
    for (int i = 0; threshold != 0 && i < set->overflow.event_counter; i++) {
        const int code = set->overflow.EventCode[i];
        const char* reason = position_of(set, code) < OVERFLOW_POSITIONS
                                 ? iogauge_event_overflow_refusal((unsigned)_papi_hwi_eventcode_to_native(code))
                                 : "only the first 64 events of a set can overflow; add this one earlier";
        if (!reason)
            continue;
        /* PAPI has already entered the refused event, as the last one, and does not take it back. */
        set->overflow.event_counter = i;
        return refuse(reason);
    }
    return PAPI_OK;
}

static int start(hwd_context_t* context, hwd_control_state_t* state) {
    struct control* control = state;
    EventSetInfo_t* set = control->overflowing;
    (void)context;
    for (int i = 0; set && (set->overflow.flags & PAPI_OVERFLOW_HARDWARE) && i < set->overflow.event_counter; i++) {
        const int position = position_of(set, set->overflow.EventCode[i]);
        if (position >= 0)
            iogauge_set_arm(control->set, position, set->overflow.threshold[i], on_overflow, _papi_hwd[set->CmpIdx]);
    }
    return set_status(control, iogauge_set_start(control->set));
}

static int read_values(hwd_context_t* context, hwd_control_state_t* state, long long** values, int flags) {
    const struct control* control = state;
    (void)context;
    (void)flags;
    *values = iogauge_set_read(control->set);
    return PAPI_OK;
}

static int reset(hwd_context_t* context, hwd_control_state_t* state) {
    const struct control* control = state;
    (void)context;
    iogauge_set_reset(control->set);
    return PAPI_OK;
}

static int stop(hwd_context_t* context, hwd_control_state_t* state) {
    (void)context;
    iogauge_set_stop(((struct control*)state)->set);
    return PAPI_OK;
}

static int attach(struct control* control, int tid) {
    return need_set(control) != PAPI_OK ? PAPI_ENOMEM : set_status(control, iogauge_set_attach(control->set, tid));
}

static int set_option(hwd_context_t* context, int option, _papi_int_option_t* value) {
    (void)context;
    switch (option) {
    case PAPI_ATTACH:
        return attach(value->attach.ESI->ctl_state, (int)value->attach.tid);
    case PAPI_DETACH:
        return attach(value->attach.ESI->ctl_state, 0);
    case PAPI_MULTIPLEX: /* every event is always counted, so there is nothing to share out */
    case PAPI_DOMAIN:
    case PAPI_GRANUL:
        return PAPI_OK;
    case PAPI_INHERIT:
        return refuse("a set cannot count child processes; measure the program with iogauge run");
    default:
        return PAPI_ENOSUPP;
    }
}

static int set_domain(hwd_control_state_t* state, int domain) {
    (void)state;
    return (domain & PAPI_DOM_ALL) != 0 ? PAPI_OK : PAPI_EINVAL;
}

static void dispatch_timer(hwd_siginfo_t* info, void* machine_state, const papi_vector_t* component) {
    _papi_hwi_context_t signal = {.si = info, .ucontext = machine_state};
    ThreadInfo_t* thread = NULL;
    _papi_hwi_dispatch_overflow_signal(&signal, GET_OVERFLOW_ADDRESS(signal), NULL, 0, 0, &thread,
                                       component->cmp_info.CmpIdx);
}

static int name_to_code(const char* name, unsigned* code, enum iogauge_catalogue catalogue) {
    const char* reason = NULL;
    const enum iogauge_status status = iogauge_event_find(catalogue, name, code, &reason);
    return status == IOGAUGE_EXPLAINED ? refuse(reason) : papi_status(status);
}

static int code_to_name(unsigned code, char* name, int size) {
    struct iogauge_event event;
    if (iogauge_event_describe(code, &event) != IOGAUGE_OK)
        return PAPI_ENOEVNT;
    return snprintf(name, (size_t)size, "%s", event.name) < size ? PAPI_OK : PAPI_EBUF;
}

static int code_to_info(unsigned code, PAPI_event_info_t* info) {
    struct iogauge_event event;
    if (iogauge_event_describe(code, &event) != IOGAUGE_OK)
        return PAPI_ENOEVNT;
    snprintf(info->symbol, sizeof info->symbol, "%s", event.name);
    snprintf(info->units, sizeof info->units, "%s", event.unit);
    snprintf(info->long_descr, sizeof info->long_descr, "%s%s%s", event.description,
             event.qualifier_help ? ", masks:" : "", event.qualifier_help ? event.qualifier_help : "");
    info->data_type = PAPI_DATATYPE_INT64;
    return PAPI_OK;
}

static int enumerate(unsigned* code, int modifier, enum iogauge_catalogue catalogue) {
    enum iogauge_status status = IOGAUGE_OK;
    struct iogauge_event event;
    if (modifier == PAPI_ENUM_FIRST)
        *code = 0;
    else if (modifier == PAPI_ENUM_EVENTS)
        status = iogauge_event_next(catalogue, code);
    else if (modifier == PAPI_NTV_ENUM_UMASKS)
        status = iogauge_event_next_qualifier(code);
    else
        return PAPI_EINVAL;
    if (status == IOGAUGE_OK && (status = iogauge_event_describe(*code, &event)) == IOGAUGE_OK)
        _papi_hwi_set_papi_event_string(event.name); /* or the same name would get a second PAPI code */
    return papi_status(status);
}

/* PAPI tells these four callbacks nothing of the vector that they were called through. */
#define DEFINE_VECTOR(component, catalogue, summary)                                                                   \
    static int component##_init(int index) {                                                                           \
        return init_component(index, catalogue);                                                                       \
    }                                                                                                                  \
    static int component##_enumerate(unsigned* code, int modifier) {                                                   \
        return enumerate(code, modifier, catalogue);                                                                   \
    }                                                                                                                  \
    static int component##_find(const char* name, unsigned* code) {                                                    \
        return name_to_code(name, code, catalogue);                                                                    \
    }                                                                                                                  \
    static void component##_timer(int signal, hwd_siginfo_t* info, void* machine_state) {                              \
        (void)signal;                                                                                                  \
        dispatch_timer(info, machine_state, &_##component##_vector);                                                   \
    }                                                                                                                  \
    papi_vector_t _##component##_vector = {                                                                            \
        .cmp_info = {.name = #component,                                                                               \
                     .short_name = #component,                                                                         \
                     .description = summary,                                                                           \
                     .version = "1",                                                                                   \
                     .num_cntrs = IOGAUGE_MAX_EVENTS_IN_SET,                                                           \
                     .num_mpx_cntrs = IOGAUGE_MAX_EVENTS_IN_SET,                                                       \
                     .default_domain = PAPI_DOM_USER,                                                                  \
                     .available_domains = PAPI_DOM_ALL,                                                                \
                     .default_granularity = PAPI_GRN_THR,                                                              \
                     .available_granularities = PAPI_GRN_THR,                                                          \
                     .kernel_multiplex = 1,                                                                            \
                     .hardware_intr = 1,                                                                               \
                     .hardware_intr_sig = PAPI_INT_SIGNAL,                                                             \
                     .attach = 1},                                                                                     \
        .size = {.context = 1, .control_state = sizeof(struct control), .reg_value = 1, .reg_alloc = 1},               \
        .init_component = component##_init,                                                                            \
        .shutdown_component = shutdown_component,                                                                      \
        .init_thread = no_thread_state,                                                                                \
        .shutdown_thread = no_thread_state,                                                                            \
        .init_control_state = init_control_state,                                                                      \
        .update_control_state = update_control_state,                                                                  \
        .cleanup_eventset = cleanup_eventset,                                                                          \
        .start = start,                                                                                                \
        .read = read_values,                                                                                           \
        .reset = reset,                                                                                                \
        .stop = stop,                                                                                                  \
        .ctl = set_option,                                                                                             \
        .set_domain = set_domain,                                                                                      \
        .set_overflow = set_overflow,                                                                                  \
        .dispatch_timer = component##_timer,                                                                           \
        .ntv_enum_events = component##_enumerate,                                                                      \
        .ntv_name_to_code = component##_find,                                                                          \
        .ntv_code_to_name = code_to_name,                                                                              \
        .ntv_code_to_info = code_to_info,                                                                              \
    }

DEFINE_VECTOR(iogauge, IOGAUGE_ALL_EVENTS, "Exact counts, bytes and times of the program's I/O and MPI calls");
DEFINE_VECTOR(appio, IOGAUGE_APPIO_EVENTS, "appio's events, counted by iogauge");
