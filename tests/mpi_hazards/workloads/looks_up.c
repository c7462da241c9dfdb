// Has no MPI. Having found MPI_Init, it takes the usual queries for granted.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static int number_from(const char* name) {
    int (*query)(int*, int*) = dlsym(RTLD_DEFAULT, name);
    int first = -1;
    int second = -1;
    return query(&first, &second) == 0 ? first : -1;
}

static int gives_text(const char* name) {
    int (*query)(char*, int*) = dlsym(RTLD_DEFAULT, name);
    char text[128] = "";
    int length = 0;
    return query(text, &length) == 0 && length > 0 && strlen(text) == (size_t)length;
}

int main(void) {
    int (*init)(int*, char***) = dlsym(RTLD_DEFAULT, "MPI_Init");
    double (*wtime)(void) = dlsym(RTLD_DEFAULT, "MPI_Wtime");
    if (!init)
        return 1;
    printf("failed %d, ", init(NULL, NULL) != 0);
    printf("version %d, main %d, ", number_from("MPI_Get_version"), number_from("PMPI_Is_thread_main"));
    printf("texts %d, ", gives_text("MPI_Get_library_version") + gives_text("MPI_Get_processor_name"));
    printf("time %d\n", wtime() > 0);
}
