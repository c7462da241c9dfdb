/* What libiogauge.so offers to the PAPI component. Programs use PAPI's own interface instead. */
#ifndef IOGAUGE_PROVIDER_H
#define IOGAUGE_PROVIDER_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { IOGAUGE_MAX_EVENTS_IN_SET = 512 };

enum iogauge_status {
    IOGAUGE_OK,
    IOGAUGE_UNKNOWN_EVENT,
    IOGAUGE_NO_MEMORY,
    IOGAUGE_EXPLAINED /* the function's `reason`, or else iogauge_set_problem, says why */
};

/* The names that a component answers to. */
enum iogauge_catalogue { IOGAUGE_ALL_EVENTS, IOGAUGE_APPIO_EVENTS };

struct iogauge_health {
    const char* disabled_reason; /* NULL if calls can be seen */
    const char* caveat;          /* NULL if all of them can */
};

/* Calls that come from the library which holds `inside_papi` are never counted. */
struct iogauge_health iogauge_provider_open(const void* inside_papi);

/* An event's code is its place in the catalogue. A name with qualifiers gets a higher code, for good. */
struct iogauge_event {
    const char* name;
    const char* description;
    const char* unit;
    const char* qualifier_help; /* for a code that iogauge_event_next_qualifier gave; else NULL */
};

/* How many events are listed. */
int iogauge_event_count(enum iogauge_catalogue catalogue);
enum iogauge_status iogauge_event_find(enum iogauge_catalogue catalogue, const char* name, unsigned* code,
                                       const char** reason);
enum iogauge_status iogauge_event_describe(unsigned code, struct iogauge_event* event);
/* These step from a code to the next listed event, or to an example of its next qualifier. To keep PAPI's list short,
   the events of single MPI functions are not listed, and only the first event shows the qualifiers. */
enum iogauge_status iogauge_event_next(enum iogauge_catalogue catalogue, unsigned* code);
enum iogauge_status iogauge_event_next_qualifier(unsigned* code);

struct iogauge_set;

/* NULL when out of memory. */
struct iogauge_set* iogauge_set_create(void);
void iogauge_set_destroy(struct iogauge_set* set);

enum iogauge_status iogauge_set_put(struct iogauge_set* set, int position, unsigned code);
void iogauge_set_remove(struct iogauge_set* set, int position);
/* Counts another thread from now on; 0 returns to the calling one. */
enum iogauge_status iogauge_set_attach(struct iogauge_set* set, int tid);
const char* iogauge_set_problem(const struct iogauge_set* set);

/* Runs in the thread whose call took the value past a multiple of the threshold. */
typedef void (*iogauge_overflow_handler)(void* context, int position, const void* caller);
/* NULL if the event can have a threshold. */
const char* iogauge_event_overflow_refusal(unsigned code);
/* Holds from the next start until the stop after it. */
void iogauge_set_arm(struct iogauge_set* set, int position, long long threshold, iogauge_overflow_handler handler,
                     void* context);

enum iogauge_status iogauge_set_start(struct iogauge_set* set);
/* The values are indexed by position and belong to the set. Safe in a signal handler. */
long long* iogauge_set_read(struct iogauge_set* set);
void iogauge_set_reset(struct iogauge_set* set);
void iogauge_set_stop(struct iogauge_set* set);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
