/* Timer states: named, nestable intervals and events of a thread. For C99 and C++11; see docs/guides/states.md.
   There is nothing to link, but for -ldl before glibc 2.34. Without iogauge, the program runs as it is. */
#ifndef IOGAUGE_STATES_H
#define IOGAUGE_STATES_H

#include <stdint.h>

/* The values of IOGAUGE_TIMING, which is given without the prefix: -DIOGAUGE_TIMING=NONE. */
#define IOGAUGE_TIMING_NONE 1
#define IOGAUGE_TIMING_TIME 2
#define IOGAUGE_TIMING_LOG 3
#define IOGAUGE_TIMING_LOG_DETAILED 4
#define IOGAUGE_TIMING_ALL 5
#define IOGAUGE_TIMING_RUNTIME 6

#define IOGAUGE_PASTE_(left, right) left##right
#define IOGAUGE_JOIN_(left, right) IOGAUGE_PASTE_(left, right)
#ifdef IOGAUGE_TIMING
#define IOGAUGE_TIMING_LEVEL IOGAUGE_JOIN_(IOGAUGE_TIMING_, IOGAUGE_TIMING)
#else
#define IOGAUGE_TIMING_LEVEL IOGAUGE_TIMING_RUNTIME
#endif
#if IOGAUGE_TIMING_LEVEL < IOGAUGE_TIMING_NONE
#error "IOGAUGE_TIMING must be NONE, TIME, LOG, LOG_DETAILED, ALL or RUNTIME, and that word must not be a macro"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* MPICH's kinds of state. */
enum iogauge_kind { IOGAUGE_OTHER, IOGAUGE_PT2PT, IOGAUGE_COLL, IOGAUGE_RMA, IOGAUGE_INIT, IOGAUGE_FINALIZE };

enum iogauge_action {
    IOGAUGE_ACTION_ENTER,
    IOGAUGE_ACTION_EXIT,
    IOGAUGE_ACTION_EVENT,
    IOGAUGE_ACTION_VALUE, /* an event with a number */
    IOGAUGE_ACTION_SEND,
    IOGAUGE_ACTION_RECEIVE
};

/* One use of a macro. Programs have this layout compiled in, and states.f90 repeats it. */
struct iogauge_step {
    const char* name; /* valid during the call only; of a message, the state that carries it, or null */
    int64_t value;    /* the event's number, or the message's bytes */
    int action;       /* an iogauge_action */
    int kind;         /* an iogauge_kind */
    int timing;       /* the IOGAUGE_TIMING_ value that the caller was compiled with */
    int detailed;
    int peer;
    int tag;
};

typedef void iogauge_logger(const struct iogauge_step* step);

#ifdef IOGAUGE_LOGGER
iogauge_logger IOGAUGE_LOGGER; /* the program's own, which gets every step in iogauge's place */
#define IOGAUGE_LOGGER_ IOGAUGE_LOGGER
#else
#define IOGAUGE_LOGGER_ iogauge_record
#endif

#ifdef __cplusplus
}
#endif

#if IOGAUGE_TIMING_LEVEL == IOGAUGE_TIMING_NONE

static inline void iogauge_record(const struct iogauge_step* step) {
    (void)step;
}

#else

#include <dlfcn.h>

static inline void iogauge_ignore_(const struct iogauge_step* step) {
    (void)step;
}

/* A weak reference would not do: linkers settle it as null in an executable that is not position-independent. */
static inline iogauge_logger* iogauge_recorder_(void) {
    static iogauge_logger* known;
    iogauge_logger* recorder = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!recorder) {
        void* const everywhere = 0; /* RTLD_DEFAULT, which needs _GNU_SOURCE. NOLINT(modernize-use-nullptr) */
        void* const found = dlsym(everywhere, "iogauge_record_step");
        recorder = iogauge_ignore_;
        if (found)
            __builtin_memcpy(&recorder, &found, sizeof recorder);
        else
            dlerror();
        __atomic_store_n(&known, recorder, __ATOMIC_RELAXED);
    }
    return recorder;
}

/* So that the first step, in a signal handler perhaps, does not need the loader. */
__attribute__((constructor)) static void iogauge_look_up_early_(void) {
    iogauge_recorder_();
}

/* Hands a step to iogauge, if it is there. A program's own logger may call this. */
static inline void iogauge_record(const struct iogauge_step* step) {
    iogauge_recorder_()(step);
}

#endif

static inline void iogauge_take_step_(int action, int kind, int detailed, const char* name, int peer, int tag,
                                      int64_t value) {
#if IOGAUGE_TIMING_LEVEL == IOGAUGE_TIMING_NONE
    (void)action, (void)kind, (void)detailed, (void)name, (void)peer, (void)tag, (void)value;
#else
    const struct iogauge_step step = {name, value, action, kind, IOGAUGE_TIMING_LEVEL, detailed, peer, tag};
    IOGAUGE_LOGGER_(&step);
#endif
}

/* Its arguments count as used, and are not evaluated. */
#define IOGAUGE_NO_STEP_(action, kind, detailed, name, peer, tag, value)                                               \
    ((void)sizeof(kind), (void)sizeof(name), (void)sizeof(peer), (void)sizeof(tag), (void)sizeof(value))

#if IOGAUGE_TIMING_LEVEL >= IOGAUGE_TIMING_TIME
#define IOGAUGE_STEP_ iogauge_take_step_
#else
#define IOGAUGE_STEP_ IOGAUGE_NO_STEP_
#endif
#if IOGAUGE_TIMING_LEVEL >= IOGAUGE_TIMING_LOG
#define IOGAUGE_LOG_STEP_ iogauge_take_step_
#else
#define IOGAUGE_LOG_STEP_ IOGAUGE_NO_STEP_
#endif
#if IOGAUGE_TIMING_LEVEL >= IOGAUGE_TIMING_LOG_DETAILED
#define IOGAUGE_DETAILED_STEP_ iogauge_take_step_
#else
#define IOGAUGE_DETAILED_STEP_ IOGAUGE_NO_STEP_
#endif

#define IOGAUGE_ENTER(name) IOGAUGE_ENTER_AS(IOGAUGE_OTHER, name)
#define IOGAUGE_ENTER_AS(kind, name) IOGAUGE_STEP_(IOGAUGE_ACTION_ENTER, kind, 0, name, 0, 0, 0)
#define IOGAUGE_EXIT(name) IOGAUGE_STEP_(IOGAUGE_ACTION_EXIT, IOGAUGE_OTHER, 0, name, 0, 0, 0)

/* For inner layers, as MPICH's device layer: kept from LOG_DETAILED on. */
#define IOGAUGE_DETAILED_ENTER(name) IOGAUGE_DETAILED_STEP_(IOGAUGE_ACTION_ENTER, IOGAUGE_OTHER, 1, name, 0, 0, 0)
#define IOGAUGE_DETAILED_EXIT(name) IOGAUGE_DETAILED_STEP_(IOGAUGE_ACTION_EXIT, IOGAUGE_OTHER, 1, name, 0, 0, 0)

#define IOGAUGE_EVENT(name) IOGAUGE_STEP_(IOGAUGE_ACTION_EVENT, IOGAUGE_OTHER, 0, name, 0, 0, 0)
#define IOGAUGE_VALUE(name, value) IOGAUGE_STEP_(IOGAUGE_ACTION_VALUE, IOGAUGE_OTHER, 0, name, 0, 0, value)

/* The two ends of an arrow. Peers are ranks of the job; a negative one means no message. */
#define IOGAUGE_SEND(receiver, tag, bytes) IOGAUGE_MESSAGE_(IOGAUGE_ACTION_SEND, IOGAUGE_NO_NAME_, receiver, tag, bytes)
#define IOGAUGE_RECEIVE(sender, tag, bytes)                                                                            \
    IOGAUGE_MESSAGE_(IOGAUGE_ACTION_RECEIVE, IOGAUGE_NO_NAME_, sender, tag, bytes)
#define IOGAUGE_MESSAGE_(action, name, peer, tag, bytes)                                                               \
    IOGAUGE_LOG_STEP_(action, IOGAUGE_PT2PT, 0, name, peer, tag, bytes)

/* Point-to-point states with MPICH's arrow ends: one starts at the front, one ends at the back, or both.
   These evaluate `name` twice. */
#define IOGAUGE_ENTER_FRONT(name, receiver, tag, bytes)                                                                \
    (IOGAUGE_ENTER_AS(IOGAUGE_PT2PT, name), IOGAUGE_MESSAGE_(IOGAUGE_ACTION_SEND, name, receiver, tag, bytes))
#define IOGAUGE_EXIT_FRONT(name) IOGAUGE_EXIT(name)
#define IOGAUGE_ENTER_BACK(name) IOGAUGE_ENTER_AS(IOGAUGE_PT2PT, name)
#define IOGAUGE_EXIT_BACK(name, sender, tag, bytes)                                                                    \
    (IOGAUGE_MESSAGE_(IOGAUGE_ACTION_RECEIVE, name, sender, tag, bytes), IOGAUGE_EXIT(name))
#define IOGAUGE_ENTER_BOTH IOGAUGE_ENTER_FRONT
#define IOGAUGE_EXIT_BOTH IOGAUGE_EXIT_BACK

#ifdef __cplusplus

#define IOGAUGE_NO_NAME_ nullptr

namespace iogauge {

/* A state until the end of the scope, however that comes. `name` must last as long. */
class ScopedState {
public:
    /* The function is an argument because each source file has its own, for its own IOGAUGE_TIMING. */
    using TakeStep = void(int, int, int, const char*, int, int, int64_t);

    ScopedState(TakeStep* take, int kind, const char* name) : take_(take), name_(name) {
        take_(IOGAUGE_ACTION_ENTER, kind, 0, name_, 0, 0, 0);
    }
    ~ScopedState() { take_(IOGAUGE_ACTION_EXIT, IOGAUGE_OTHER, 0, name_, 0, 0, 0); }
    ScopedState(const ScopedState&) = delete;
    ScopedState& operator=(const ScopedState&) = delete;

private:
    TakeStep* take_;
    const char* name_;
};

} // namespace iogauge

#define IOGAUGE_SCOPE_AS_(kind, name)                                                                                  \
    const ::iogauge::ScopedState IOGAUGE_JOIN_(iogauge_scope_, __COUNTER__)(iogauge_take_step_, kind, name)

#else

#define IOGAUGE_NO_NAME_ ((const char*)0)

static inline const char* iogauge_enter_scope_(int kind, const char* name) {
    IOGAUGE_ENTER_AS(kind, name);
    return name;
}

static inline void iogauge_exit_scope_(const char* const* name) {
    IOGAUGE_EXIT(*name);
}

#define IOGAUGE_SCOPE_AS_(kind, name)                                                                                  \
    const char* const IOGAUGE_JOIN_(iogauge_scope_, __COUNTER__)                                                       \
        __attribute__((cleanup(iogauge_exit_scope_), unused)) = iogauge_enter_scope_(kind, name)

#endif

#if IOGAUGE_TIMING_LEVEL == IOGAUGE_TIMING_NONE
#define IOGAUGE_SCOPE_AS(kind, name) IOGAUGE_ENTER_AS(kind, name)
#else
#define IOGAUGE_SCOPE_AS(kind, name) IOGAUGE_SCOPE_AS_(kind, name)
#endif
#define IOGAUGE_SCOPE(name) IOGAUGE_SCOPE_AS(IOGAUGE_OTHER, name)

#endif
