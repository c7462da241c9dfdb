/* MPE's logging calls. Link with -lmpe, or with -llmpe -lmpe to log MPI's calls and messages as well. */
#ifndef IOGAUGE_COMPAT_MPE_LOG_H
#define IOGAUGE_COMPAT_MPE_LOG_H

#include <mpi.h>

#define MPE_LOG_OK 0
#define MPE_LOG_LOCKED_OUT 1
#define MPE_LOG_NO_MEMORY 2
#define MPE_LOG_FILE_PROB 3
#define MPE_LOG_NOT_INITIALIZED 4
#define MPE_LOG_PACK_FAIL 5

#define MPE_Log_OK MPE_LOG_OK
#define MPE_Log_LOCKED_OUT MPE_LOG_LOCKED_OUT
#define MPE_Log_NO_MEMORY MPE_LOG_NO_MEMORY
#define MPE_Log_FILE_PROB MPE_LOG_FILE_PROB
#define MPE_Log_NOT_INITIALIZED MPE_LOG_NOT_INITIALIZED
#define MPE_Log_PACK_FAIL MPE_LOG_PACK_FAIL

#define MPE_LOG_BYTESIZE 32
typedef char MPE_LOG_BYTES[MPE_LOG_BYTESIZE];

#ifdef __cplusplus
extern "C" {
#endif

/* These three are collective over MPI_COMM_WORLD. Rank 0 writes NAME.clog2. */
int MPE_Init_log(void);
int MPE_Log_sync_clocks(void);
int MPE_Finish_log(const char* name);

/* 0 before MPE_Init_log, 2 after MPE_Finish_log, and 1 between them. */
int MPE_Initialized_logging(void);
const char* MPE_Log_merged_logfilename(void);

/* Between a stop and a start, this process's events and descriptions are dropped. */
int MPE_Start_log(void);
int MPE_Stop_log(void);

/* Processes get the same ids if they ask in the same order. */
int MPE_Log_get_state_eventIDs(int* start, int* final);
int MPE_Log_get_solo_eventID(int* event);
int MPE_Log_get_event_number(void);

/* One process is enough. `color` is an X11 name; `format` has the tokens %h %d %l %x %X %e %E %s, or is null. */
int MPE_Describe_state(int start, int final, const char* name, const char* color);
int MPE_Describe_info_state(int start, int final, const char* name, const char* color, const char* format);
int MPE_Describe_comm_state(MPI_Comm comm, int start, int final, const char* name, const char* color,
                            const char* format);
int MPE_Describe_event(int event, const char* name, const char* color);
int MPE_Describe_info_event(int event, const char* name, const char* color, const char* format);
int MPE_Describe_comm_event(MPI_Comm comm, int event, const char* name, const char* color, const char* format);

/* Appends `count` values, or for 's' one string of `count` characters, and moves `position` on. */
int MPE_Log_pack(MPE_LOG_BYTES bytes, int* position, char token, int count, const void* values);

/* `bytes` is null or has MPE_LOG_BYTESIZE bytes. `data` is ignored. */
int MPE_Log_event(int event, int data, const char* bytes);
int MPE_Log_bare_event(int event);
int MPE_Log_info_event(int event, const char* bytes);
int MPE_Log_comm_event(MPI_Comm comm, int event, const char* bytes);

/* The ends of an arrow. */
int MPE_Log_send(int receiver, int tag, int size);
int MPE_Log_receive(int sender, int tag, int size);
int MPE_Log_comm_send(MPI_Comm comm, int receiver, int tag, int size);
int MPE_Log_comm_receive(MPI_Comm comm, int sender, int tag, int size);

#ifdef __cplusplus
}
#endif

#endif
