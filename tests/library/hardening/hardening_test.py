"""The measured program is unharmed, and no count is lost, in company and under stress."""

import os
import random
import shutil
import subprocess
import time
from collections import Counter

import pytest
from harness import BUILD, IOGAUGE, LIBRARY, SOURCE, Scratch

STRESS = BUILD / "tests/library/hardening/stress"
LEVELS = ("time", "all")


class Stressed(Scratch):
    def measure(self, level, *command, **variables):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        return self.run_here(IOGAUGE, "run", "-q", "-o", "out", "--level", level, "--", *command, variables=variables)

    def check_mixture(self, *command, **variables):
        expected = {"stream0": 10000, "stream3": 10000, "child": 50, "file-0299": 10}
        for level in LEVELS:
            with self.subTest(level=level):
                done = self.measure(level, *command, "mixture", **variables)
                counted = {os.path.basename(row["path"]): row for row in self.rows("out", "--view", "files")}
                for name, size in expected.items():
                    self.assertEqual((self.dir / name).stat().st_size, size)
                    self.assertEqual(int(counted[name]["bytes_written"]), size, name)
        return done


class Company(Stressed):
    def test_other_allocators(self):
        for allocator in ("libjemalloc.so.2", "libtcmalloc_minimal.so.4"):
            self.assertEqual(self.check_mixture(STRESS, LD_PRELOAD=allocator).stderr, "")
            in_front = f'LD_PRELOAD="{allocator}:$LD_PRELOAD" exec "$@"'
            self.assertEqual(self.check_mixture("sh", "-c", in_front, "sh", STRESS).stderr, "")

    def test_address_sanitizer(self):
        source = SOURCE / "tests/library/hardening/stress.c"
        self.run_here("cc", "-D_GNU_SOURCE", "-fsanitize=address", "-pthread", source, "-o", "sanitized")
        self.assertEqual(self.check_mixture("./sanitized").stderr, "")

    def test_a_sanitizer_that_makes_a_folder_for_its_log(self):
        (self.dir / "empty.c").write_text("int main(void) { return 0; }")
        for linking in ("-shared-libgcc", "-static-libasan"):
            with self.subTest(linking):
                self.run_here("gcc", "-fsanitize=address", linking, "empty.c", "-o", "empty")
                self.measure("time", "./empty", ASAN_OPTIONS=f"log_path={self.dir}/{linking}/log")
                self.assertTrue((self.dir / linking).is_dir())

    def test_limits(self):
        for scenario in ("out_of_memory", "few_descriptors"):
            for level in LEVELS:
                with self.subTest(scenario=scenario, level=level):
                    self.measure(level, STRESS, scenario)
                    self.assertEqual(self.rows("out")[0]["bytes_written"], "20000")

    def test_five_thousand_short_threads(self):
        for level in LEVELS:
            self.measure(level, STRESS, "short_threads")
            (row,) = self.rows("out", "--view", "files")
            self.assertEqual((row["writes"], row["bytes_written"]), ("10000", "15000"))


@pytest.mark.full
class Debuggers(Stressed):
    def test_gdb(self):
        commands = ["-ex", "set debuginfod enabled off", "-ex", "break mixture", "-ex", "run", "-ex", "continue"]
        done = self.check_mixture("gdb", "-nx", "-batch", *commands, "--args", STRESS)
        self.assertRegex(done.stdout, r"(?s)Breakpoint 1, .*mixture.*exited normally")

    def test_valgrind(self):
        done = self.check_mixture("valgrind", "-q", "--error-exitcode=9", STRESS, DEBUGINFOD_URLS="")
        self.assertEqual(done.stderr, "")


@pytest.mark.full
class Stress(Stressed):
    def test_ten_million_calls_from_eight_threads(self):
        for level in ("time", "log"):
            self.measure(level, STRESS, "ten_million_calls")
            (row,) = self.rows("out", "--view", "files")
            self.assertEqual((row["writes"], row["bytes_written"]), ("10000000", "20000000"))

    def test_two_hundred_kills(self):
        chance = random.Random(9)
        for number in range(200):
            work = self.dir / str(number)
            work.mkdir()
            level = chance.choice(("count", "time", "log", "all"))
            scenario = chance.choice(("one_thread_for_ever", "four_threads_for_ever"))
            variables = {"LD_PRELOAD": str(LIBRARY), "IOGAUGE_OUTPUT": "out", "IOGAUGE_LEVEL": level}
            with subprocess.Popen([STRESS, scenario], cwd=work, env=variables) as job:
                while not (work / "thread0-0").exists():
                    self.assertIsNone(job.poll())
                time.sleep(chance.random() ** 2 / 30)
                job.kill()
            behind = Counter()
            for file in work.glob("thread*"):
                behind[file.name.partition("-")[0]] += file.stat().st_size
            for row in self.rows(work / "out", "--view", "files"):
                behind[os.path.basename(row["path"]).partition("-")[0]] -= int(row["bytes_written"])
            # A call may be in the totals, and not yet with its file.
            self.assertLessEqual(-behind.pop("(other files)", 0), sum(behind.values()))
            self.assertTrue(all(0 <= lag <= 10 for lag in behind.values()), (number, level, scenario, behind))
            if level in ("log", "all"):
                self.run_here(IOGAUGE, "export", work / "out", "--to", "perfetto", "-o", "/dev/null")
            shutil.rmtree(work)
