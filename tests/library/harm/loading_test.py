"""The library loads anywhere, or is left out, and depends on nothing that others can replace."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, LIBRARY
from modes import MODES, InEachMode, workload

GREETER = """#include <stdio.h>
int main(void) { FILE* file = fopen("greeting", "w"); fputs("hello", file); fclose(file); return puts("hello") < 0; }
"""
STARTS_ARGUMENTS = "#include <unistd.h>\nint main(int n, char** words) { return execvp(words[1], words + 1); }"
WAYS = ("execv", "execlp", "fexecve", "syscall", "system", "popen", "posix_spawnp")
LEFT_OUT = "a program was started without the library"


class OtherPrograms(InEachMode):
    def test_the_library_is_tied_to_no_c_library(self):
        for file in (LIBRARY, *BUILD.glob("src/library/intercept/mpi/mpich.so")):
            self.assertNotRegex(self.run_here("readelf", "-dW", file).stdout, "NEEDED|VERNEED")
        imports = self.run_here("nm", "-D", "--undefined-only", "--format=just-symbols", LIBRARY).stdout.split()
        data = {"__environ", "stdin", "stdout", "stderr", "_r_debug", "_dl_debug_addr"}
        self.assertEqual({name for name in imports if not name.startswith("_IO_2_1_")} - data, {"__errno_location"})

    def test_a_musl_program(self):
        program = self.compile("greeter", GREETER, compiler="musl-gcc")
        self.assertEqual(self.check_as_bare(program), "hello\n")

    def test_a_musl_program_finds_no_function_that_musl_lacks(self):
        text = """#include <dlfcn.h>
#include <stdio.h>
void closefrom(int) __attribute__((weak));
int main(void) { printf("%d %d %d", !!closefrom, !!dlsym(0, "MPI_Init"), !!dlsym(0, "read")); }"""
        self.assertEqual(self.check_as_bare(self.compile("prober", text, compiler="musl-gcc")), "0 0 1")

    def test_the_child_of_a_musl_program_is_measured(self):
        starter = self.compile("starter", STARTS_ARGUMENTS, compiler="musl-gcc")
        greeter = self.compile("greeter", GREETER)
        self.check_as_bare(starter, greeter, then=lambda: self.assertEqual(self.written("out", "greeting"), 5))

    def test_a_32_bit_program_however_it_is_started(self):
        program = self.compile("greeter", GREETER, "-m32")
        script = self.dir / "script"
        script.write_text(f"#! {program} option\n")
        script.chmod(0o755)
        path = {"PATH": f"/missing:{self.dir}:{os.environ['PATH']}"}
        self.check_as_bare(program, modes=["run"], then=lambda: self.assertIn(LEFT_OUT, self.report()))
        self.check_as_bare("greeter", modes=["run"], variables=path)
        self.check_as_bare(workload("starter"), "execv", script)
        self.check_as_bare(workload("starter"), "locked", program)
        for way in WAYS:
            said = lambda: self.assertIn(LEFT_OUT, self.report())  # noqa: E731
            self.check_as_bare(workload("starter"), way, program, variables=path, then=said)

    def test_the_child_of_a_32_bit_program_is_measured(self):
        starter = self.compile("starter", STARTS_ARGUMENTS, "-m32")
        greeter = self.compile("greeter", GREETER)
        self.check_as_bare("env", starter, greeter, then=lambda: self.assertEqual(self.written("out", "greeting"), 5))

    def test_a_32_bit_program_beside_a_library_that_was_copied_alone(self):
        program = self.compile("greeter", GREETER, "-m32")
        done = self.run_here("env", program, variables={"LD_PRELOAD": shutil.copy(LIBRARY, self.dir)})
        self.assertEqual((done.stdout, done.stderr), ("hello\n", ""))

    def test_the_site_modules_path_serves_every_program(self):
        module = (BUILD / "packaging/iogauge-site").read_text()
        (suffix,) = re.findall(r"^prepend-path LD_PRELOAD .*libiogauge\.so\](.*)$", module, re.MULTILINE)
        variables = {"LD_PRELOAD": str(LIBRARY) + suffix.replace("\\", ""), "IOGAUGE_OUTPUT": "out"}
        for options, compiler in ((["-m32"], "cc"), ([], "musl-gcc"), ([], "cc")):
            done = self.run_here(self.compile("greeter", GREETER, *options, compiler=compiler), variables=variables)
            self.assertEqual((done.stdout, done.stderr), ("hello\n", ""))
        self.assertEqual(self.written("out", "greeting"), 5)

    def test_an_ordinary_child_keeps_its_variable_to_the_letter(self):
        value = f"libm.so.6 {LIBRARY}"
        done = self.run_here("env", "printenv", "LD_PRELOAD", variables={"LD_PRELOAD": value})
        self.assertEqual(done.stdout, value + "\n")

    def test_a_relative_path_holds_in_another_directory(self):
        (self.dir / "below").mkdir()
        variables = {"LD_PRELOAD": os.path.relpath(LIBRARY, self.dir), "IOGAUGE_OUTPUT": "out"}
        done = self.run_here("env", "-C", "below", self.compile("greeter", GREETER), variables=variables)
        self.assertEqual((done.stderr, self.written("out", "below/greeting")), ("", 5))


class Chroots(InEachMode):
    def setUp(self):
        if os.geteuid() != 0:
            pytest.skip("only root can change the root and the user")
        super().setUp()

    def test_a_chroot_without_the_library(self):
        root = self.dir / "root"
        (root / "bin").mkdir(parents=True)
        shutil.copy("/bin/sh", root / "bin")
        shutil.copy(self.compile("greeter", GREETER), root / "bin")
        for library in re.findall(r"/\S+", self.run_here("ldd", "/bin/sh").stdout):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
        variables = {"ROOT": str(root), "PATH": "/bin"}
        for way in WAYS:
            said = lambda: self.assertIn(LEFT_OUT, self.report())  # noqa: E731
            bare = self.check_as_bare(workload("starter"), way, "/bin/greeter", variables=variables, then=said)
            self.assertEqual(bare, "hello\n")
        many = {f"V{number}": "" for number in range(3000)}
        self.check_as_bare(workload("starter"), "execv", "/bin/greeter", variables={**variables, **many})

    def test_other_preloaded_libraries_stay(self):
        library = shutil.copy(LIBRARY, self.dir)
        command = ["sh", "-c", f"rm {library}; printenv LD_PRELOAD"]
        done = self.run_here(*command, variables={"LD_PRELOAD": f"libm.so.6:{library} libdl.so.2"})
        self.assertEqual((done.stdout, done.stderr), ("libm.so.6:libdl.so.2\n", ""))

    def test_a_library_on_a_noexec_mount(self):
        script = f"mount --bind {self.dir} {self.dir} && mount -o remount,bind,noexec {self.dir} && /bin/echo hello"
        done = self.run_here(
            "unshare", "-m", "sh", "-c", script, variables={"LD_PRELOAD": shutil.copy(LIBRARY, self.dir)}
        )
        self.assertEqual((done.stdout, done.stderr), ("hello\n", ""))

    def test_a_32_bit_program_that_cannot_be_read(self):
        self.dir.chmod(0o777)
        for name in LIBRARY.parent.glob("libiogauge.so-*"):
            shutil.copy(name, self.dir)
        self.compile("greeter", GREETER, "-m32").chmod(0o711)
        command = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "./greeter"]
        done = self.run_here(*command, variables={"LD_PRELOAD": shutil.copy(LIBRARY, self.dir)})
        self.assertEqual((done.stdout, done.stderr), ("hello\n", ""))

    def test_a_user_who_cannot_read_the_library(self):
        command = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "echo", "hello"]
        done = self.run_here(*command, variables={"LD_PRELOAD": shutil.copy(LIBRARY, self.dir)})
        self.assertEqual((done.stdout, done.stderr), ("hello\n", ""))


# Each thread creates a file of its own by a relative name, which is no race.
TWO_THREADS = """#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
static void* work(void* name) { int fd = creat(name, 0600); return (void*)(write(fd, "four", 4) + close(fd)); }
int main(void) {
    pthread_t threads[2];
    pthread_create(threads, 0, work, "a");
    pthread_create(threads + 1, 0, work, "b");
    return pthread_join(threads[0], 0) + pthread_join(threads[1], 0);
}
"""


class SelfContained(InEachMode):
    def test_each_sanitizer(self):
        builds = [("gcc", name) for name in ("address", "thread", "leak")]
        builds += [("clang", name) for name in ("address", "thread", "memory")]
        for compiler, name in builds:
            program = self.compile(f"{compiler}-{name}", TWO_THREADS, f"-fsanitize={name}", compiler=compiler)
            self.check_as_bare(program, then=lambda: self.assertEqual(self.written("out", "b"), 4))

    def test_a_sanitized_program_with_options_of_its_own(self):
        text = """const char* __asan_default_options(void) { return "exitcode=7"; }
int main(void) { return 0; }"""
        self.check_as_bare(self.compile("own", text, "-fsanitize=address"))

    def test_no_preloaded_function_is_called_for_the_librarys_own_work(self):
        names = "strlen strcmp strncmp strchr strrchr strstr strnlen memcpy memmove memset memcmp memchr malloc calloc"
        names += " getenv getauxval clock_gettime on_exit dlsym dlopen dl_iterate_phdr pthread_key_create dirfd"
        traps = "".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in names.split())
        tripwire = self.compile("tripwire.so", traps, "-shared", "-fPIC", "-fno-builtin", "-w")
        text = "#include <fcntl.h>\n#include <unistd.h>\n"
        text += 'int main(void) { return write(creat("a", 0600), "four", 4) != 4; }'
        program = self.compile("quiet", text)
        for preload in (f"{tripwire}:{LIBRARY}", f"{LIBRARY}:{tripwire}"):
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            self.run_here(program, variables={"LD_PRELOAD": preload, "IOGAUGE_OUTPUT": "out"})
            self.assertEqual(self.written("out", "a"), 4)

    def test_faketime_changes_no_time(self):
        uptime = lambda: float(Path("/proc/uptime").read_text().split()[0])  # noqa: E731
        fast = ["faketime", "-f", "+3y x1000"]
        work = ["dd", "if=/dev/zero", "of=data", "bs=1", "count=20000", "status=none"]
        for command in ([*MODES["run"], *fast, *work], [*fast, *MODES["run"], *work]):
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            before = uptime()
            self.run_here(*command)
            longest = uptime() - before + 0.02
            (row,) = self.rows("out", "--view", "files", "--include", "data")
            self.assertTrue(0 < float(row["seconds"]) <= longest, row)
            self.assertLessEqual(float(self.rows("out")[0]["elapsed_seconds"]), longest)
            text = self.run_here(IOGAUGE, "report", "out", "--format", "darshan-text").stdout
            start = int(re.search(r"start_time: (\d+)", text)[1])
            self.assertLess(abs(start - (self.dir / "data").stat().st_mtime), longest + 2)

    def test_the_loaders_lock_is_not_needed_at_exit_or_in_a_forked_child(self):
        for scenario in ("exits", "child_exits", "child_probes"):
            self.check_as_bare(workload("held_loader"), scenario, variables={"OMP_TOOL": "disabled"})
        self.run_in("run", "env", "IOGAUGE_STACKS=8", workload("held_loader"), "child_exits")
        self.assertEqual(self.written("out", "file"), 4)
