#include "counter.h"

#include <papi.h>
#include <stdio.h>

static int set = PAPI_NULL;
static long long values[16];

void counter_start(int count, char** events) {
    PAPI_library_init(PAPI_VER_CURRENT);
    const PAPI_component_info_t* component = PAPI_get_component_info(PAPI_get_component_index("iogauge"));
    if (component)
        fprintf(stderr, "%s\n", component->disabled ? component->disabled_reason : component->description);

    int status = PAPI_create_eventset(&set);
    for (int i = 0; i < count && status == PAPI_OK; i++)
        status = PAPI_add_named_event(set, events[i]);
    if (status != PAPI_OK || (status = PAPI_start(set)) != PAPI_OK)
        fprintf(stderr, "not counting: %s\n", PAPI_strerror(status));
}

void counter_read(void) {
    PAPI_read(set, values);
}

void counter_stop(void) {
    if (PAPI_stop(set, values) == PAPI_OK)
        for (int i = 0; i < PAPI_num_events(set); i++)
            printf("%s%lld", i == 0 ? "" : " ", values[i]);
    printf("\n");
    PAPI_shutdown();
}
