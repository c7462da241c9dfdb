"""The memory budget, and costs that must grow no faster than the job."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import IOGAUGE, LIBRARY
from modes import MEASURING, MODES, InEachMode, workload

HUNGRY = workload("hungry")
MIB = 1 << 20
TOLD = 16  # the bytes in which the workload tells its number
SPENT = "the memory budget was spent"


class Hungry(InEachMode):
    def told(self, mode, *command, **options):
        done = self.run_in(mode, *command, **options) if mode else self.run_here(*command, **options)
        return max(map(int, done.stdout.split()))

    def check_exact(self, written):
        self.assertEqual(self.total("bytes_written"), written)
        self.assertEqual(sum(int(row["bytes_written"]) for row in self.rows("out", "--view", "files")), written)


class Budget(Hungry):
    def test_names_stop_at_the_budget_and_totals_stay_exact(self):
        for mode, size in (("run", "8"), ("preload", "8MiB"), ("preload", "8192 k")):
            with self.subTest(mode=mode, size=size):
                grown = self.told(mode, HUNGRY, "names", "40000", variables={"IOGAUGE_MAX_MEMORY": size})
                self.assertTrue(4 * MIB < grown <= 8 * MIB, grown)
                self.check_exact(40_000 + TOLD)
                self.assertEqual(self.written("out", "file-100"), 1)
                self.assertIn(SPENT, self.report())

    def test_a_program_that_can_create_no_file_is_in_the_totals(self):
        script = "ulimit -f 1; dd if=/dev/zero of=/dev/null bs=7 count=10 status=none; :"
        self.run_in("preload", "sh", "-c", script)
        self.check_exact(70)
        self.assertIn("could not make a recording of their own", self.report())
        self.assertEqual([row["bytes_written"] for row in self.rows("out", "--per-rank")], ["0"])

    def test_a_size_that_cannot_be_read_is_named(self):
        for size in ("0", "lots", "1X", "-5"):
            done = self.run_here(IOGAUGE, "run", f"--max-memory={size}", "--", "touch", "ran", status=2)
            self.assertIn("--max-memory", done.stderr)
        self.assertEqual(os.listdir(self.dir), [])

    def test_a_process_takes_a_twentieth_of_its_address_space(self):
        for mode, limit in (("run", "--as"), ("preload", "--data")):
            grown = self.told(mode, "prlimit", f"{limit}={60 * MIB}", HUNGRY, "names", "40000")
            self.assertLessEqual(grown, 3 * MIB)
            self.check_exact(40_000 + TOLD)
            self.assertIn("limit on address space", self.report())

    def test_memory_comes_back_when_a_process_ends_or_is_killed(self):
        script = f"for n in 1 2 3 4 5; do {HUNGRY} names 5000; {HUNGRY} names_then_dies 5000; done"
        for mode in MEASURING:
            self.run_in(mode, "sh", "-c", script + "; :", variables={"IOGAUGE_MAX_MEMORY": "10"})
            self.assertEqual(self.written("out", "file-4999"), 10)

    def test_a_trace_on_disk_is_whole_and_leaves_memory(self):
        variables = {"IOGAUGE_MAX_MEMORY": "16", "IOGAUGE_LEVEL": "log"}
        self.assertLess(self.told("run", HUNGRY, "calls", "2000000", variables=variables), 16 * MIB)
        self.assertGreater(sum(file.stat().st_size for file in (self.dir / "out").iterdir()), 24 * 2_000_000)
        self.assertNotIn("stopped early", self.report())

    def test_a_trace_in_memory_stops_within_the_budget(self):
        options = ["--max-memory", "16", "--level", "log", "--stage", "always"]
        self.assertLess(self.told(None, *MODES["run"][:-1], *options, HUNGRY, "calls", "2000000"), 16 * MIB)
        self.check_exact(2_000_000 + TOLD)
        self.assertIn("share of memory", self.report())

    def test_locked_memory_is_left_to_the_program(self):
        limited = ["prlimit", f"--memlock={6 * MIB}"]
        limited += ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
        for scenario in ("locks_first", "locks_last"):
            bare = self.told(None, *limited, HUNGRY, scenario, "20000")
            for mode in MODES:
                with self.subTest(scenario=scenario, mode=mode):
                    self.assertAlmostEqual(self.told(mode, *limited, HUNGRY, scenario, "20000"), bare, delta=MIB / 8)
                    if mode in MEASURING:
                        self.assertEqual(self.written("out", "file-19999"), 1)


class SharedMemory(Hungry):
    """Each runs with a /dev/shm of its own, of 16 MiB."""

    SMALL = ("unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=16m none /dev/shm && "$@" && ls -A /dev/shm >left')

    def setUp(self):
        super().setUp()
        if self.run_here(*self.SMALL, "sh", "true", status=None).returncode != 0:
            pytest.skip("cannot mount a small /dev/shm in a user namespace")

    def check_quarter(self, *command):
        self.assertLessEqual(self.told(None, *self.SMALL, "sh", *command), 4 * MIB)
        self.assertEqual((self.dir / "left").read_text(), "")

    def test_run_compacts_ended_processes_and_loses_none(self):
        for options in ([], ["--no-pack"], ["--trap"]):
            with self.subTest(options=options):
                self.check_quarter(IOGAUGE, "run", "-q", *options, "--", HUNGRY, "children", "2300")
                (recording,) = self.dir.glob("iogauge-hungry-*")
                totals = self.rows(recording)[0]
                self.assertEqual((totals["processes"], totals["bytes_written"]), ("2301", str(2300 + TOLD)))
                self.assertEqual(totals["unseen_bytes_written"], "0")
                recording.rename(self.dir / f"done{len(options) and options[0]}")

    def test_staged_ranks_share_one_budget(self):
        rank = f"PMI_RANK=$n PMI_SIZE=4 {IOGAUGE} run -q -o out --stage always --level log -- sh -c"
        work = f"{HUNGRY} calls 200000 >/dev/null; {HUNGRY} children 100"
        self.check_quarter("sh", "-c", f"for n in 0 1 2 3; do {rank} '{work}' & done; wait")
        self.assertEqual(self.total("bytes_written"), 4 * (200_000 + 100 + 2 * TOLD))

    def test_with_plain_preload_further_processes_add_to_the_totals(self):
        for place in ("IOGAUGE_OUTPUT=/dev/shm/out", "SLURM_JOB_ID=5"):
            with self.subTest(place=place):
                script = f"env LD_PRELOAD={LIBRARY} {place} {HUNGRY} children 2300 && rm -rf out && mv /dev/shm/* out"
                self.check_quarter("sh", "-c", script)
                self.assertEqual(self.total("bytes_written"), 2300 + TOLD)
                self.assertTrue(400 < self.total("processes") <= 512)
                self.assertIn(SPENT, self.report())

    def test_a_directory_that_was_emptied_has_its_whole_budget_again(self):
        job = f"env LD_PRELOAD={LIBRARY} IOGAUGE_OUTPUT=/dev/shm/out {HUNGRY} children"
        self.check_quarter("sh", "-c", f"{job} 600 && rm /dev/shm/out/* && {job} 10 && mv /dev/shm/out .")
        self.assertEqual(self.total("processes"), 11)

    def test_an_outer_run_past_its_budget_keeps_the_inner_runs_totals(self):
        outer = f"{IOGAUGE} run -q -o /dev/shm/out --max-memory 1M -- {IOGAUGE} run -q -o inner --"
        self.check_quarter("sh", "-c", f"{outer} {HUNGRY} children 600 && mv /dev/shm/out .")
        self.assertLess(self.total("unseen_bytes_written"), 50)  # what the inner run tells its helper
        self.assertIn(SPENT, self.report())

    def test_nested_runs_share_the_outer_runs_budget(self):
        inner = f"{IOGAUGE} run -q --level log -- sh -c '{HUNGRY} calls 200000 >/dev/null; {HUNGRY} children 50'"
        self.check_quarter(IOGAUGE, "run", "-q", "--", "sh", "-c", f"for n in 1 2 3 4; do {inner} & done; wait")


class Cgroup(Hungry):
    def test_the_default_is_a_twentieth_of_the_least_limit_above_the_process(self):
        """The limits are files in the place of the kernel's."""
        groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        file = "memory/memory.limit_in_bytes" if "memory" in groups else "memory.max"
        fake = "mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory"
        fake += f" && echo {160 * MIB} >/sys/fs/cgroup/{file}"
        if self.run_here("unshare", "-Urm", "sh", "-c", fake, status=None).returncode != 0:
            pytest.skip("cannot mount over /sys/fs/cgroup in a user namespace")
        for mode in MEASURING:
            command = ["unshare", "-Urm", "sh", "-c", fake + ' && rm -rf out && exec "$@"', "sh", *MODES[mode]]
            grown = self.told(None, *command, HUNGRY, "names", "40000")
            self.assertTrue(4 * MIB < grown <= 8 * MIB, grown)


class Growth(Hungry):
    def test_threads_sleep_until_there_is_room_and_do_not_poll(self):
        bare = self.told(None, HUNGRY, "threads", "400")
        self.assertLess(self.told("run", HUNGRY, "threads", "400"), 20 * bare)
        self.assertEqual(self.rows("out", "--view", "files", "--include", "file-0099")[0]["reads"], "400")

    def test_each_program_in_a_chain_of_execs_opens_about_one_file(self):
        tracer = [
            "strace",
            "-o",
            "calls",
            "-e",
            "trace=%file",
            "-E",
            f"LD_PRELOAD={LIBRARY}",
            "-E",
            "IOGAUGE_OUTPUT=out",
        ]
        self.run_here(*tracer, HUNGRY, "executes", "200")
        self.assertLess((self.dir / "calls").read_text().count(".iog"), 220)
        self.assertEqual((self.total("processes"), self.total("bytes_written")), (1, 200))


@pytest.mark.full
class MillionFiles(Hungry):
    def test_a_million_files_keep_their_names_without_o(self):
        if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 23 << 30:
            pytest.skip("the promise is for a machine of 24 GiB")
        self.run_here(IOGAUGE, "run", "-q", "--", HUNGRY, "names", "1000000")
        (recording,) = self.dir.glob("iogauge-hungry-*")
        command = [IOGAUGE, "report", recording, "--view", "files", "--format", "csv", "--include", "file-*"]
        self.assertEqual(subprocess.check_output(command).count(b"\n"), 1 + 1_000_000)
