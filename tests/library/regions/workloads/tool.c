/* An OMPT tool of the user's own. */
#include <omp-tools.h>
#include <stdio.h>

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t* data) {
    (void)look_up, (void)device, (void)data;
    return puts("own tool") >= 0;
}

static void finalize(ompt_data_t* data) {
    (void)data;
}

ompt_start_tool_result_t* ompt_start_tool(unsigned version, const char* runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    (void)version, (void)runtime;
    return &tool;
}
