/* The logging calls of the Omni OpenMP compiler. Link with -ltlog. Each id is for one thread at a time. */
#ifndef IOGAUGE_COMPAT_TLOG_H
#define IOGAUGE_COMPAT_TLOG_H

#define MAX_THREADS 64
#define TLOG_BLOCK_SIZE 1024
#define TLOG_FILE_NAME "t.log"

/* The misspelt names here and below are Omni's. */
typedef enum tlog_type {
    TLOG_UNDEF,
    TLOG_END,
    TLOG_START,
    TLOG_RAW,
    TLOG_EVENT,
    TLOG_EVENT_IN,
    TLOG_EVENT_OUT,
    TLOG_FUNC_IN,
    TLOG_FUNC_OUT,
    TLOG_BARRIER_IN,
    TLOG_BARRIER_OUT,
    TLOG_PARALLEL_IN,
    TLOG_PARALLEL_OUT,
    TLOG_CRITICAL_IN,
    TLOG_CRITICAL_OUT,
    TLOG_LOOP_INIT_EVENT,
    TLOG_LOOP_NEXT_EVENT,
    TLOG_SECTION_EVENT,
    TLOG_SIGNLE_EVENT,
    TLOG_END_END
} TLOG_TYPE;

#ifdef __cplusplus
extern "C" {
#endif

/* tlog_finalize writes NAME.log, or t.log if `name` is null. */
void tlog_init(char* name);
void tlog_finalize(void);
/* Seconds since 1970. */
double tlog_timestamp(void);

/* `arg1` is cut to 16 bits. */
void tlog_log(int id, TLOG_TYPE type);
void tlog_log1(int id, TLOG_TYPE type, int arg1);
void tlog_log2(int id, TLOG_TYPE type, int arg1, int arg2);

void tlog_parallel_IN(int id);
void tlog_parallel_OUT(int id);
void tlog_barrier_IN(int id);
void tlog_barrier_OUT(int id);
void tlog_critial_IN(int id);
void tlog_critial_OUT(int id);
void tlog_loop_init_EVENT(int id);
void tlog_loop_next_EVENT(int id);
void tlog_section_EVENT(int id);
void tlog_single_EVENT(int id);

#ifdef __cplusplus
}
#endif

#endif
