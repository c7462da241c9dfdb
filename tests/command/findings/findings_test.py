"""Findings on real programs and real logs."""

import subprocess
import sys
from pathlib import Path

import pytest
from harness import IOGAUGE, darshan_samples, mpirun
from judged import ON_SLOW_DISK, PROGRAMS, Judged


class Serial(Judged):
    def test_each_fault_comes_first_and_its_twin_is_without_it(self):
        for kind, path in {
            "small_reads": "samples.dat",
            "small_writes": "particles.dat",
            "random_access": "table.dat",
            "strided_access": "matrix.dat",
            "rereading": "mesh.dat",
            "metadata_storm": "steps.log",
            "failed_lookups": "plugins*",
            "frequent_syncs": "journal.dat",
            "lock_waits": "shared.log",
        }.items():
            with self.subTest(kind):
                self.assertEqual(self.kinds(*ON_SLOW_DISK, PROGRAMS / kind)[:1], [kind])
                first = self.findings[0]
                self.assertTrue(Path(first["path"]).match(str(self.dir / path)), first["path"])
                self.assertNotIn("MPI", first["advice"])
                self.assertIn(f" 1. {first['title']}: ", self.output.stderr)
                self.assertLessEqual(sum(finding["seconds"] for finding in self.findings), self.elapsed)
                self.assertNotIn(kind, self.kinds(*ON_SLOW_DISK, PROGRAMS / kind, "mended"))

    def test_slow_storage_is_not_healthy_though_the_calls_are_large(self):
        self.assertEqual(self.kinds(*ON_SLOW_DISK, PROGRAMS / "io_bound"), ["io_bound"])
        (found,) = self.findings
        self.assertEqual(found["path"], str(self.dir / "history.dat"))
        self.assertIn("80 writes of 640.0 MiB in all", found["evidence"])
        self.assertGreater(found["seconds"], 640 * 2**20 / 1e9)
        self.assertRegex(self.verdict["headline"], r"^I/O took \d+% of this run; .* with no known saving.$")
        self.assertNotIn("at stake", self.output.stderr)

    def test_a_finding_is_about_one_program_of_a_script(self):
        script = 'awk \'BEGIN { for (i = 0; i < 150000; i++) { print i > "a"; fflush("a") } }\''
        self.kinds("sh", "-c", f"{script}; dd if=/dev/zero of=b bs=4096 count=2000; true")
        found = next(found for found in self.findings if found["kind"] == "small_writes")
        self.assertRegex(found["program"], "awk$")
        self.assertIn("150,000 writes of 6 B", found["evidence"])
        self.assertNotIn("on rank", self.output.stderr)

    def test_the_source_line_is_named(self):
        for kind, call in {"rereading": "pread(", "frequent_syncs": "fsync("}.items():
            self.kinds(*ON_SLOW_DISK, PROGRAMS / kind, options=["--stacks"])
            self.assert_line_holds(call)

    def test_programs_that_mislead_by_their_counts(self):
        program = PROGRAMS / "misleading"
        (self.dir / "apart").mkdir()
        with subprocess.Popen([IOGAUGE, "run", "-q", "-o", "slept", "--", program, "sleeps"], cwd=self.dir / "apart"):
            self.assertEqual(self.kinds(*ON_SLOW_DISK, program, "syncs"), ["frequent_syncs"])
            self.assert_near(float(self.output.stdout))
            self.assertEqual(self.kinds(program, "rereads"), ["rereading"])
            self.assertIn("each byte 1,500 times", self.findings[0]["evidence"])
            self.assertEqual(self.kinds(program, "rereads_late"), ["rereading"])
            self.assertIn("at most 1.0 MiB are distinct, so each byte 1,500 times", self.findings[0]["evidence"])
            self.assertEqual((self.kinds(program, "peeks"), self.verdict["health"]), ([], "healthy"))

            self.assertEqual(self.kinds(*ON_SLOW_DISK, program, "threads")[0], "frequent_syncs")
            self.assertEqual(self.findings[0]["files"], 4)
            self.assertLess(self.findings[0]["seconds"], self.elapsed - 1.5)
        self.assertEqual((self.judged("apart/slept"), self.verdict["health"]), ([], "healthy"))

    def test_ordinary_commands_are_healthy(self):
        (self.dir / "file").write_bytes(bytes(5_000_000))
        for command in (["ls", "-l", "/"], ["cp", "file", "copy"], [sys.executable, "-I", "-c", "1"]):
            self.assertEqual((self.kinds(*command), self.verdict["health"]), ([], "healthy"), command)
            self.assertIn("The run is healthy", self.output.stderr)

    def test_waiting_on_a_pipe_is_not_small_io(self):
        self.assertEqual(self.kinds("sh", "-c", "(sleep 0.2; seq 5000) | dd bs=1 of=/dev/null"), [])

    def test_a_run_without_times_is_not_called_healthy(self):
        self.assertEqual(self.kinds(PROGRAMS / "rereading", options=["--level", "count"]), [])
        self.assertEqual(self.verdict["health"], "unknown")

    def test_a_path_stays_text_in_every_format(self):
        folder = self.dir / "a\x1b[31m,\nb"
        folder.mkdir()
        self.kinds("env", "-C", folder, PROGRAMS / "rereading")
        self.assertEqual(self.findings[0]["path"], str(folder / "mesh.dat"))
        self.assertIn("a\\x1b[31m,\\x0ab/mesh.dat", self.output.stderr)
        row = self.rows(self.recording, "--view", "findings")[0]
        self.assertEqual((row["kind"], float(row["seconds"])), ("rereading", self.findings[0]["seconds"]))
        self.assertTrue(row["path"].endswith("a\\x1b[31m,\nb/mesh.dat"))


@pytest.mark.needs("openmpi")
class Parallel(Judged):
    def check_pair(self, kind, before=(), options=()):
        command = [*mpirun(2), *before, PROGRAMS / kind]
        # On a busy machine ranks really do wait for each other now and then, so a run may be repeated.
        attempts = range(5)
        self.assertTrue(any(kind not in self.kinds(*command, "mended", options=options) for _ in attempts), kind)
        self.assertTrue(any(self.kinds(*command, options=options)[:1] == [kind] for _ in attempts), self.findings)

    def test_one_rank_doing_all_the_io(self):
        self.check_pair("one_rank_io", ON_SLOW_DISK)
        self.assertEqual((self.findings[0]["rank"], self.findings[0]["path"]), (0, str(self.dir / "checkpoint.dat")))

    def test_a_straggler(self):
        self.check_pair("straggler", ON_SLOW_DISK, ["--level", "log"])
        self.assertEqual((self.findings[0]["rank"], self.findings[0]["path"]), (0, str(self.dir / "field.dat")))

    def test_independent_mpiio_is_not_also_blamed_on_the_calls_beneath(self):
        self.check_pair("independent_mpiio")
        self.assertFalse({"small_writes", "strided_access"} & {finding["kind"] for finding in self.findings})

    def test_load_imbalance(self):
        self.check_pair("load_imbalance", options=["--level", "log"])
        self.assertIn("MPI_Barrier", self.findings[0]["evidence"])

    def test_waiting(self):
        for kind, call in {"late_sender": "Recv", "late_receiver": "Send", "collective_wait": "Allreduce"}.items():
            with self.subTest(kind):
                self.check_pair(kind, options=["--level", "log_detailed"])
                self.assert_line_holds(f"MPI_{call}(")

    def test_a_planted_delay_is_reported_within_a_tenth(self):
        for place, level, kind in (
            ("send", "log", "late_sender"),
            ("receive", "log", "late_receiver"),
            ("barrier", "time", "load_imbalance"),
        ):
            with self.subTest(kind):
                self.assertEqual(self.kinds(*mpirun(2), PROGRAMS / "delay", place, options=["--level", level])[0], kind)
                punctual, late = sorted(list(map(float, line.split())) for line in self.output.stdout.splitlines())
                self.assert_near(late[2] - (late[1] if place == "barrier" else punctual[2]))


class Samples(Judged):
    def test_darshan_logs_are_judged(self):
        for name, health in {"v3.10-vpic": "ailing", "v3.41-serial": "healthy", "v3.41-partial": "ailing"}.items():
            self.judged(darshan_samples() / f"{name}.darshan")
            self.assertEqual(self.verdict["health"], health, name)
        self.assertEqual([(found["kind"], found["files"]) for found in self.findings], [("many_small_files", 1024)])
        self.assertIn("part of the job was not recorded", self.verdict["headline"])

    def test_an_even_share_of_a_merged_record_is_given_to_no_rank(self):
        """darshan-parser gives 100,398 s for the 2,048 ranks together, and says nothing of rank 0."""
        self.judged(darshan_samples() / "v3.10-vpic.darshan")
        (found,) = self.findings
        self.assertAlmostEqual(found["seconds"], 100398 / 2048, delta=0.1)
        self.assertIsNone(found["rank"])

    def test_logs_whose_trouble_is_known(self):
        known = darshan_samples() / "known"
        self.assertEqual(self.judged(known / "blocked-opens.darshan"), ["blocked_calls"])
        self.assertIn("/pipe_", self.findings[0]["path"])
        self.assertEqual(self.judged(known / "e3sm.darshan")[0], "empty_reads")
        self.assert_near(199)
        self.assertTrue(self.findings[0]["path"].endswith("_h0.nc"))
        self.assertIn("few_stripes", self.judged(known / "imbalanced-io.darshan"))
        (narrow,) = (found for found in self.findings if found["kind"] == "few_stripes")
        self.assertTrue(narrow["path"].endswith("3981085427"))
        self.assertIn("1 stripe. Rank 0 moved 98.6 GiB of its 98.6 GiB, in 583.15 s", narrow["evidence"])
        # darshan-parser's MPI-IO times add up to 94% of 512 ranks' 727 s.
        self.assertIn("time: 94% file I/O", self.run_here(IOGAUGE, "report", known / "e3sm.darshan").stdout)
        self.assertEqual((self.judged(known / "ior-dfs.darshan"), self.verdict["health"]), ([], "unknown"))
        self.assertEqual((self.judged(known / "ior-hdf5.darshan"), self.verdict["health"]), ([], "healthy"))
