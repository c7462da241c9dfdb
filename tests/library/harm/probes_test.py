"""A program that asks whether a function exists gets the same answer as without the library."""

import sys

import pytest
from harness import LIBRARY, MPIEXEC, mpirun
from modes import MODES, InEachMode

ASKS_BY_NAME = """#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** names) {
    void* handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(0, RTLD_NOW)};
    for (int name = 1; name < count; ++name)
        for (int handle = 0; handle < 3; ++handle)
            printf("%s %s\\n", names[name], dlsym(handles[handle], names[name]) ? "found" : dlerror());
}
"""
# Opens each library in turn, globally if a plus sign comes first, and calls its `go` if it has one.
HOST = """#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** paths) {
    for (int index = 1; index < count; ++index) {
        int global = paths[index][0] == '+';
        printf("before %d %d\\n", !!dlsym(RTLD_DEFAULT, "MPI_Barrier"), !!dlsym(RTLD_DEFAULT, "GOMP_parallel"));
        void* library = dlopen(paths[index] + global, RTLD_LAZY | (global ? RTLD_GLOBAL : RTLD_LOCAL));
        if (!library)
            return puts(dlerror()), 1;
        void (*go)(void) = dlsym(library, "go");
        if (go)
            go();
    }
}
"""
PLUGIN = """#include <dlfcn.h>
#include <stdio.h>
#define WEAK __attribute__((weak))
WEAK void MPI_Barrier(), MPI_Bcast_c(), PMPI_Send(), GOMP_barrier(), io_uring_queue_init(), __isoc23_scanf(), readv();
static void (*volatile in_data)() = MPI_Barrier;
void go(void) {
    printf("%d %d %d %d %d %d %d, by name %d\\n", !!in_data, !!MPI_Bcast_c, !!PMPI_Send, !!GOMP_barrier,
           !!io_uring_queue_init, !!__isoc23_scanf, !!readv, !!dlsym(RTLD_DEFAULT, "MPI_Barrier"));
}
#ifdef EARLY
__attribute__((constructor)) static void early(void) { go(); }
#endif
"""
SHARED = ("-shared", "-fPIC", "-Wl,--no-as-needed")


class Probes(InEachMode):
    def test_dlsym_of_every_export(self):
        exports = self.run_here("nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY).stdout.split()
        names = [name.partition("@")[0] for name in exports if not name.startswith(("iogauge_", "GLIBC_", "IOGAUGE"))]
        self.assertGreater(len(names), 1000)
        self.assertIn("read found", self.check_as_bare(self.compile("asks", ASKS_BY_NAME), *names))
        with_mpi = self.compile("asks", ASKS_BY_NAME, "-Wl,--no-as-needed", "-lgomp", compiler="mpicc.openmpi")
        answers = self.check_as_bare(with_mpi, *names)
        self.assertIn("MPI_Bcast found", answers)
        self.assertNotIn("MPI_Bcast_c found", answers)

    def test_a_program_that_fetches_libcs_own_dlsym(self):
        for fetched in ('dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34")', 'dlsym(dlopen("libc.so.6", RTLD_NOW), "dlsym")'):
            text = f"#include <dlfcn.h>\n#include <stdio.h>\nint main(void) {{ void* (*find)(void*, char*) = {fetched};"
            text += 'printf("%d %d", !!find(0, "MPI_Init"), !!find(0, "read")); }'
            self.assertEqual(self.check_as_bare(self.compile("direct", text)), "0 1")

    def test_python_ctypes(self):
        script = "import ctypes; print([hasattr(ctypes.CDLL(None), name) for name in ('MPI_Init', 'read')])"
        self.assertEqual(self.check_as_bare(sys.executable, "-c", script), "[False, True]\n")

    def test_weak_references_in_a_library_that_is_loaded_later(self):
        host = self.compile("host", HOST)
        alone = self.compile("alone.so", PLUGIN, *SHARED, "-DEARLY")
        without_start_files = self.compile("bare.so", PLUGIN, *SHARED, "-nostartfiles")
        with_mpi = self.compile("with_mpi.so", PLUGIN, *SHARED, "-DEARLY", compiler="mpicc.openmpi")
        both = self.compile("both.so", "", *SHARED, alone, with_mpi)
        self.assertIn("0 0 0 0 0 0 1, by name 0", self.check_as_bare(host, alone, without_start_files))
        self.assertIn("1 0 1 0 0 0 1, by name 1", self.check_as_bare(host, with_mpi, alone))
        self.assertNotIn("by name 0", self.check_as_bare(host, f"+{with_mpi}", alone, without_start_files))
        self.assertNotIn("by name 0", self.check_as_bare(host, both))

    def test_a_weak_reference_in_the_constructor_of_a_linked_library(self):
        library = self.compile("early.so", PLUGIN, *SHARED, "-DEARLY")
        program = self.compile("program", "int main(void) {}", "-Wl,--no-as-needed", library)
        self.assertEqual(self.check_as_bare(program), "0 0 0 0 0 0 1, by name 0\n")

    @pytest.mark.needs("mpich", "openmpi")
    def test_functions_that_were_absent_are_measured_once_they_are_loaded(self):
        text = """#include <mpi.h>
void go(void) {
    MPI_Init(0, 0);
#pragma omp parallel num_threads(2)
    __asm__ volatile("");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}"""
        host = self.compile("host", HOST)
        for number, (name, launcher) in enumerate({"mpich": [*MPIEXEC, "-n", "1"], "openmpi": mpirun(1)}.items()):
            plugin = self.compile(f"{name}.so", text, *SHARED, "-fopenmp", compiler=f"mpicc.{name}")
            command = [f"out{number}" if word == "out" else word for word in MODES["run"]]
            self.assertEqual(self.run_here(*launcher, *command, host, plugin).stdout, "before 0 0\n")
            calls = {row["function"]: row["calls"] for row in self.rows(f"out{number}", "--view", "mpi")}
            self.assertEqual(calls["MPI_Barrier"], "1")
            self.assertIn("omp parallel", str(self.rows(f"out{number}", "--view", "regions")))

    def test_while_other_threads_load_and_unload_libraries(self):
        text = """#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
static void* churn(void* path) {
    long found = 0;
    for (int round = 0; round < 2000; ++round) {
        void* library = dlopen(path, RTLD_NOW);
        found += !dlsym(library, "go") + !!dlsym(RTLD_DEFAULT, "MPI_Init");
        dlclose(library);
    }
    return (void*)found;
}
int main(int count, char** paths) {
    pthread_t thread;
    void* found[2];
    pthread_create(&thread, 0, churn, paths[1]);
    found[0] = churn(paths[2]);
    pthread_join(thread, found + 1);
    printf("%ld %ld", (long)found[0], (long)found[1]);
}"""
        libraries = [self.compile("a.so", PLUGIN, *SHARED), self.compile("b.so", PLUGIN, *SHARED, "-nostartfiles")]
        self.assertEqual(self.check_as_bare(self.compile("churn", text), *libraries), "0 0")

    def test_dlopen_and_dlsym_still_know_their_caller(self):
        (self.dir / "private").mkdir()
        self.compile("private/libinner.so", "int answer(void) { return 42; }", *SHARED)
        text = """#include <dlfcn.h>
#include <stdio.h>
void go(void) { printf("%d %d", !!dlopen("libinner.so", RTLD_NOW), !!dlsym(RTLD_NEXT, "go")); }"""
        outer = self.compile("outer.so", text, *SHARED, "-Wl,-rpath,$ORIGIN/private")
        self.assertIn("1 0", self.check_as_bare(self.compile("host", HOST), f"+{outer}"))
