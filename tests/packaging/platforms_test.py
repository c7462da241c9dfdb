"""The library, built for other C libraries and another processor, counts as it does here and harms nothing."""

import shutil
import sys
import warnings
from pathlib import Path

import pytest
from harness import BUILD, DATA, IOGAUGE, LIBRARY, SOURCE, Scratch, from_conda_forge
from other_builds import CACHE, COUNTER_AND_SAFETY_TESTS, mirror_build, run_tests

pytestmark = pytest.mark.full

WORKLOADS = SOURCE / "tests/library/run/workloads"
ORACLE = DATA / "oracle"
AS_WRITTEN = ["-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", "-fno-builtin", "-pthread", "-Wl,-z,now"]
FORTIFIED = ["-D_GNU_SOURCE", "-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-pthread"]
CALLS_NEWER_FUNCTIONS = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
void closefrom(int) __attribute__((weak));
int main(void) {
    int (*stat_at)(int, const char*, struct stat*, int) = dlsym(RTLD_DEFAULT, "fstatat64");
    int fd = creat("file", 0600);
    struct stat status = {0};
    printf("%d %d\\n", !!closefrom, !!stat_at);
    if (write(fd, "four", 4) == 4 && closefrom && stat_at && stat_at(AT_FDCWD, "file", &status, 0) == 0)
        closefrom(fd), printf("size %ld, closed %d\\n", status.st_size, fcntl(fd, F_GETFD) < 0);
    return 0;
}
"""
# These wrappers are written in assembly.
CALLS_EACH_STUB = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>
static int seven(struct dl_phdr_info* object, size_t size, void* data) { return *(int*)data; }
int main(void) {
    int number = 7;
    pid_t child = vfork();
    if (child == 0)
        _exit(0);
    void* library = dlopen("libm.so.6", RTLD_NOW);
    printf("%d %d ", !!dlsym(library, "cos"), !!dlsym(RTLD_DEFAULT, "MPI_Init"));
    printf("%d %d\\n", dl_iterate_phdr(seven, &number), child > 0);
}
"""


class Platform(Scratch):
    def build_library(self, name, c_compiler, cpp_compiler, processor):
        (self.dir / "cross.ini").write_text(
            f"[binaries]\nc = {CACHE + c_compiler}\ncpp = {CACHE + cpp_compiler}\n"
            f"[host_machine]\nsystem = 'linux'\ncpu_family = '{processor}'\ncpu = '{processor}'\nendian = 'little'\n"
        )
        options = [
            "-Dcommand=false",
            "-Dpapi=false",
            "-Dtests=disabled",
            "-Dwerror=true",
            "-Ddebug=false",
            "-Doptimization=1",
        ]
        self.run_here("meson", "setup", name, SOURCE, "--cross-file", "cross.ini", *options)
        self.run_here("ninja", "-C", name, "src/libiogauge.so")
        return self.dir / name / "src/libiogauge.so"

    def check_oracle(self, compiler, runner, library):
        self.run_here(*compiler, "-O1", "-pthread", "-o", "replay", ORACLE / "replay.c")
        scripts = sorted(ORACLE.glob("cases/*.ops"))
        self.assertGreaterEqual(len(scripts), 14)
        for script in scripts:
            with self.subTest(script=script.name):
                done = self.run_in_new_folder(runner, library, self.dir / "replay", script, status=None)
                if runner is emulating and "v2 returned -1 (Operation not supported)" in done.stderr:
                    warnings.warn(f"SKIPPED in part: qemu lacks the pwritev2 flags of {script.name}", stacklevel=1)
                    continue
                self.assertEqual(done.returncode, 0, done.stderr)
                self.run_here(IOGAUGE, "report", "out", "--view", "files", "--format", "darshan-text", "-o", "counters")
                self.run_here(sys.executable, ORACLE / "compare.py", script.with_suffix(".tsv"), "counters")

    def run_in_new_folder(self, runner, library, *command, level="time", status=0):
        for folder in ("work", "out"):
            shutil.rmtree(self.dir / folder, ignore_errors=True)
        (self.dir / "work").mkdir()
        variables = {"IOGAUGE_OUTPUT": str(self.dir / "out"), "IOGAUGE_LEVEL": level}
        return self.run_here("env", "-C", "work", *runner(library), *command, variables=variables, status=status)


def preloading(library):
    return ["env", f"LD_PRELOAD={library}"]


class Glibc(Platform):
    def compiler(self, name, version):
        prefix = from_conda_forge(f"glibc-{version}", f"sysroot_linux-64={version}", "libgcc")
        root = prefix / "x86_64-conda-linux-gnu/sysroot"
        linking = [f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64"]
        loading = [
            f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,{root}/lib64:{prefix}/lib"
        ]
        return [name, f"--sysroot={root}", *linking], loading

    def check(self, version, library):
        """The ordinary tests, with these programs and this library in place of the usual ones."""
        compiler, loading = self.compiler("gcc", version)
        (self.dir / "version.c").write_text(
            "#include <gnu/libc-version.h>\n#include <stdio.h>\nint main(void) { puts(gnu_get_libc_version()); }\n"
        )
        self.run_here(*compiler, *loading, "version.c", "-o", "version")
        self.assertEqual(self.run_here("./version").stdout.strip(), version)

        mirror = mirror_build(self.dir / f"build-{version}", {"src/libiogauge.so": library})
        names = ("cancellation", "descriptors", "streams", "early", "hazards", "jobs", "sharing")
        builds = [(name, "", AS_WRITTEN) for name in names]
        for name, suffix, flags in builds + [(name, "-fortified", FORTIFIED) for name in ("descriptors", "streams")]:
            program = mirror / f"tests/library/run/{name}{suffix}"
            program.unlink()
            self.run_here(*compiler, *loading, *flags, WORKLOADS / f"{name}.c", "-o", program, "-ldl")
        tool = mirror / "tests/library/run/libother_tool.so"
        tool.unlink()
        self.run_here(*compiler, *AS_WRITTEN, "-shared", "-fPIC", WORKLOADS / "other_tool.c", "-o", tool, "-ldl")
        run_tests(mirror, *COUNTER_AND_SAFETY_TESTS, LD_LIBRARY_PATH="")
        self.check_oracle(compiler + loading, preloading, library)

    def test_rhel_8_and_newer_systems(self):
        for version in ("2.28", "2.39"):
            with self.subTest(version=version):
                self.check(version, LIBRARY)

    def test_the_library_builds_with_rhel_8s_headers(self):
        compilers = [self.compiler(name, "2.28")[0] for name in ("gcc", "g++")]
        self.check("2.28", self.build_library("build", *compilers, "x86_64"))

    def test_functions_that_an_older_glibc_lacks(self):
        """Probes find none of them. A program that calls one all the same gets its work done."""
        (self.dir / "newer.c").write_text(CALLS_NEWER_FUNCTIONS)
        for version in ("2.17", "2.28"):
            with self.subTest(version=version):
                compiler, loading = self.compiler("gcc", version)
                self.run_here(*compiler, *loading, "-fPIC", "-pie", "newer.c", "-o", "newer", "-ldl")
                self.assertEqual(self.run_here("./newer").stdout, "0 0\n")
                self.assertEqual(self.run_in_new_folder(preloading, LIBRARY, self.dir / "newer").stdout, "0 0\n")
                self.assertEqual(self.written("out", "work/file"), 4)
                found = lambda library: [*preloading(library), "IOGAUGE_REBIND=0"]  # noqa: E731
                done = self.run_in_new_folder(found, LIBRARY, self.dir / "newer")
                self.assertEqual(done.stdout, "1 1\nsize 4, closed 1\n")


def emulating(library):
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", f"LD_PRELOAD={library}"]


class Aarch64(Platform):
    def counters(self, runner, library, program, scenario, level):
        self.run_in_new_folder(runner, library, program, scenario, level=level)
        is_exact = lambda column: not any(word in column for word in ("_F_", "second", "TIME", "MEM_NOT_ALIGNED"))  # noqa: E731
        return {
            row["path"]: {column: value for column, value in row.items() if is_exact(column)}
            for row in self.rows("out", "--view", "files", "--counters")
            if Path(row["path"]).is_relative_to(self.dir / "work")
        }

    def test_counters_under_emulation(self):
        compiler = ["aarch64-linux-gnu-gcc"]
        protected = "-mbranch-protection=standard"
        library = self.build_library("build", [*compiler, protected], ["aarch64-linux-gnu-g++", protected], "aarch64")
        # Without this note the processor would not check the library's branches.
        self.assertIn("BTI", self.run_here("readelf", "-n", library).stdout)
        self.check_oracle(compiler, emulating, library)
        for name, scenarios in {
            "descriptors": ["writes", "duplicates", "renames", "forks"],
            "streams": ["writes", "round_trip"],
            "hazards": ["long_jump", "eight_threads"],
        }.items():
            self.run_here(*compiler, *AS_WRITTEN, WORKLOADS / f"{name}.c", "-o", name)
            for scenario in scenarios:
                with self.subTest(program=name, scenario=scenario):
                    here = self.counters(
                        preloading, BUILD / "src/libiogauge.so", BUILD / "tests/library/run" / name, scenario, "time"
                    )
                    self.assertTrue(here)
                    self.assertEqual(self.counters(emulating, library, self.dir / name, scenario, "log"), here)
        (self.dir / "stubs.c").write_text(CALLS_EACH_STUB)
        self.run_here(*compiler, "stubs.c", "-o", "stubs")
        self.assertEqual(self.run_in_new_folder(emulating, library, self.dir / "stubs").stdout, "1 0 7 1\n")

    def test_the_tracer_compiles(self):
        """Emulation has no ptrace, so it cannot be run."""
        includes = [f"-I{folder}" for folder in (SOURCE / "src", SOURCE / "include", BUILD / "events")]
        sources = sorted(SOURCE.glob("src/trap/*.cpp"))
        self.assertTrue(sources)
        self.run_here(
            "aarch64-linux-gnu-g++", "-std=c++20", "-fsyntax-only", *includes, "-idirafter", "/usr/include", *sources
        )
