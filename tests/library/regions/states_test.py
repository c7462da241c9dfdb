"""Timer states: what is recorded of them, and each way of building a program that has them."""

import csv
import io
import json

import pytest
from harness import BUILD, IOGAUGE, MPIEXEC, SOURCE, run
from regions import Case

STATES = BUILD / "tests/library/regions/states"
MISNESTED = "not left in the order"
INCOMPLETE = "were not kept"


class Recording(Case):
    def test_states_hold_what_happened_inside_them(self):
        recorded = self.record(STATES, "nested")
        outer, inner = recorded["outer"], recorded["inner"]
        self.assert_has(inner, kind="coll", calls=2, bytes_written=200, io_calls=2, unfinished=0)
        # Three writes, and a stream's open, one read of a whole buffer, and close.
        self.assert_has(outer, kind="other", calls=1, bytes_written=210, bytes_read=4096, io_calls=6, mpi_calls=0)
        self.assert_has(recorded["round"], type="event", calls=2, seconds=None, bytes_written=None)
        self.assertGreater(inner["seconds"], 0.039)
        self.assertEqual(inner["seconds"], inner["self_seconds"])
        self.assertAlmostEqual(outer["seconds"], outer["self_seconds"] + inner["seconds"], places=6)
        self.assertTrue(0 < inner["io_seconds"] < outer["io_seconds"] < outer["seconds"] - 0.039)
        self.assertNotIn("timer states", recorded.report())

    def test_times_are_unknown_without_a_clock(self):
        recorded = self.record(STATES, "nested", level="count")
        self.assert_has(recorded["inner"], calls=2, bytes_written=200, seconds=None, self_seconds=None, io_seconds=None)

    def test_the_trace_has_each_step(self):
        recorded = self.record(STATES, "nested", level="log")
        rounds = [text for value in (-1, 0) for text in ("enter inner", f"moment round = {value}", "leave inner")]
        self.assertEqual(recorded.events(), ["enter outer", *rounds, "moment done", "leave outer"])
        (line,) = recorded.timelines()
        self.assertAlmostEqual(line[-1][0] - line[0][0], recorded["outer"]["seconds"], places=6)

    def test_a_state_inside_itself_counts_once(self):
        recorded = self.record(STATES, "recursive")
        self.assert_has(recorded["descend"], calls=1000, bytes_written=1000)
        self.assertTrue(0.019 < recorded["descend"]["seconds"] <= recorded["all"]["seconds"])

    def test_inner_states_end_with_the_outer(self):
        recorded = self.record(STATES, "misnested", level="log")
        self.assertEqual(recorded.column("bytes_written"), {"a": 1, "b": 1})
        self.assertEqual(recorded.column("unfinished"), {"a": 0, "b": 1})
        self.assertEqual(recorded.events(), ["enter a", "enter b", "leave b", "leave a"])
        self.assertIn(MISNESTED, recorded.report())

    def test_open_states_count_until_the_end(self):
        for scenario, status in (("exits", 0), ("killed", -9), ("child_killed", 0)):
            with self.subTest(scenario):
                recorded = self.record(STATES, scenario, status=status)
                outer, inner = recorded["outer"], recorded["inner"]
                self.assert_has(outer, calls=1, unfinished=1, bytes_written=110)
                self.assert_has(inner, calls=2, unfinished=1, bytes_written=110)
                self.assertTrue(0.049 < inner["self_seconds"] <= inner["seconds"] <= outer["seconds"] < 300)
                self.assertAlmostEqual(outer["seconds"], outer["self_seconds"] + inner["seconds"], places=6)
                self.assertIn("An unfinished state", recorded.report())

    def test_states_end_with_their_thread(self):
        recorded = self.record(STATES, "threads", level="log")
        self.assert_has(recorded["forgotten"], calls=40, unfinished=40, bytes_written=400)
        self.assert_has(recorded["main"], bytes_written=0)
        self.assertLess(recorded["forgotten"]["seconds"], 2 * recorded["main"]["seconds"])
        self.assertLess(len(recorded.timelines()), 40)

    def test_a_forked_child_begins_outside_all_states(self):
        recorded = self.record(STATES, "forks")
        rows = json.loads(recorded.report("--format", "json", "--per-rank"))["regions"]
        self.assertEqual(
            sorted((row["rank"], row["name"], row["calls"], row["bytes_written"]) for row in rows),
            [(0, "after", 1, 100), (0, "before", 1, 101), (1, "after", 1, 10)],
        )
        self.assertNotIn(MISNESTED, recorded.report())

    def test_limits_are_named_and_spare_the_outer_states(self):
        recorded = self.record(STATES, "too_much")
        self.assertEqual(len(recorded.rows), 65536)
        self.assert_has(recorded["all"], bytes_written=1, unfinished=0)
        self.assert_has(recorded["deep"], calls=70000, unfinished=0)
        text = recorded.report()
        self.assertIn(INCOMPLETE, text)
        self.assertIn("65,516 more", text)
        self.assertNotIn(MISNESTED, text)

    def test_names_stay_text(self):
        recorded = self.record(STATES, "names")
        self.assertEqual(recorded.column("unfinished"), {'=a,"b"\n\x1b[1m\\xff': 0, "x" * 1000: 0, "": 0})
        self.assertNotIn("\x1b", recorded.report())
        rows = list(csv.DictReader(io.StringIO(recorded.report("--format", "csv"))))
        self.assertEqual([(row["calls"], row["name"].startswith("=")) for row in rows], [("1", False)] * 3)

    def test_signal_handlers_leave_the_interrupted_states_exact(self):
        recorded = self.record(STATES, "interrupted")
        self.assert_has(recorded["loop"], calls=int(recorded.output), unfinished=0)
        text = recorded.report()
        self.assertTrue(recorded.column("calls").get("handler", 0) >= 100 or INCOMPLETE in text)
        self.assertNotIn(MISNESTED, text)

    def test_states_work_after_jumps_out_of_a_handler(self):
        recorded = self.record(STATES, "jumps")
        self.assert_has(recorded["afterwards"], calls=1, bytes_written=7, unfinished=0)
        self.assertLess(recorded["loop"]["seconds"], 300)

    def test_the_example(self):
        recorded = self.record(BUILD / "examples/states")
        self.assert_has(recorded["checkpoint"], calls=3, bytes_written=24000)


DETAILED = ["enter plain", "enter detail", "moment value = 7", "leave detail", "enter exchange"]
DETAILED += ["send 64 bytes with tag 5", "receive 64 bytes with tag 5", "leave exchange", "leave plain"]
LOGGED = [event for event in DETAILED if "detail" not in event]
CALLS = {"plain": 1, "value": 1, "exchange": 1}
# By IOGAUGE_TIMING and run-time level.
EXPECTED = {
    ("NONE", "all"): ({}, []),
    ("TIME", "log_detailed"): (CALLS, []),
    ("LOG", "log_detailed"): (CALLS, LOGGED),
    ("LOG_DETAILED", "log"): (CALLS | {"detail": 1}, DETAILED),
    ("ALL", "time"): (CALLS | {"detail": 1}, []),
    ("RUNTIME", "log"): (CALLS, LOGGED),
    ("RUNTIME", "log_detailed"): (CALLS | {"detail": 1}, DETAILED),
}


class Building(Case):
    def test_clog2_says_that_it_takes_the_programs_messages_for_mpis(self):
        recording = self.record(self.compile("gcc", "levels.c", "-ldl"), level="log").directory
        notes = self.run_here(IOGAUGE, "export", recording, "--to", "clog2", "-o", "exported").stderr
        self.assertIn("does not tell the program's own messages from MPI's", notes)

    def test_trapping_says_that_it_sees_no_states(self):
        recording = self.new_path("trapped")
        run(IOGAUGE, "run", "-q", "--trap", "-o", recording, "--", self.compile("gcc", "levels.c", "-ldl"))
        self.assertIn(
            "timer states and OpenMP are not seen", run(IOGAUGE, "report", recording, "--view", "regions").stdout
        )

    def check_levels(self, compiler, source, *options):
        for (timing, level), expected in EXPECTED.items():
            with self.subTest(timing=timing, level=level):
                program = self.compile(compiler, source, f"-DIOGAUGE_TIMING={timing}", *options, "-ldl")
                recorded = self.record(program, level=level)
                self.assertEqual((recorded.column("calls"), recorded.events()), expected)
                self.assertEqual(recorded.output, run(program).stdout)

    def test_each_level_in_c(self):
        self.check_levels("gcc", "levels.c", "-std=c99", "-pedantic")

    def test_each_level_in_fortran(self):
        module = self.compile("gfortran", SOURCE / "include/iogauge/states.f90", "-std=f2003", "-c")
        self.check_levels("gfortran", "levels.F90", module)
        recorded = self.record(self.compile("gfortran", "levels.F90", "-DOWN_LOGGER", module, "-ldl"))
        self.assertEqual((recorded.output.split(), recorded.rows), ([*"003104511", "plain"], []))

    def test_none_leaves_no_code(self):
        for compiler in ("gcc", "g++"):
            program = self.compile(compiler, "levels.c", "-DIOGAUGE_TIMING=NONE")
            self.assertEqual(run(program).stdout, "evaluated 0\n")
            self.assertNotRegex(run("nm", program).stdout, "iogauge|dlsym")

    def test_a_wrong_level_does_not_compile(self):
        with self.assertRaisesRegex(AssertionError, "IOGAUGE_TIMING must be"):
            self.compile("gcc", "levels.c", "-DIOGAUGE_TIMING=FAST")

    def test_any_way_of_linking(self):
        for compiler, *options in (("gcc", "-O2", "-fno-pic", "-no-pie"), ("clang", "-fno-pic", "-no-pie")):
            program = self.compile(compiler, "levels.c", *options, "-ldl")
            self.assertEqual(self.record(program).column("calls"), CALLS)
        self.assertEqual(run(self.compile("gcc", "levels.c", "-static", "-ldl")).stdout, "evaluated 1\n")

    def test_a_scope_ends_when_an_exception_passes(self):
        recorded = self.record(self.compile("g++", "throws.cpp", "-std=c++11", "-pedantic", "-ldl"), level="log")
        self.assertEqual(recorded.events(), ["enter main", "enter fail", "leave fail", "moment caught", "leave main"])

    def test_a_logger_of_the_programs_own(self):
        steps = ["0 plain 0 0", "3 value 0 7", "0 exchange 0 0", "4 exchange 0 64", "4 - -1 1", "5 exchange 0 64"]
        steps += ["1 exchange 0 0", "evaluated 1", "1 plain 0 0"]
        program = self.compile("g++", "levels.c", "-DIOGAUGE_LOGGER=print_step", "-DIOGAUGE_TIMING=LOG", "-ldl")
        self.assertEqual(run(program).stdout.splitlines(), steps)
        self.assertEqual(self.record(program).column("calls"), {"value": 1})


@pytest.mark.alone
@pytest.mark.needs("mpich")
class WithMpi(Case):
    def test_states_hold_their_mpi_calls(self):
        recorded = self.record(self.compile("mpicc.mpich", "exchange.c", "-ldl"), launcher=[*MPIEXEC, "-n", "2"])
        rows = json.loads(recorded.report("--format", "json", "--per-rank"))["regions"]
        exchange = {row["rank"]: row for row in rows if row["name"] == "exchange"}
        self.assert_has(exchange[0], mpi_calls=2, bytes_sent=300, bytes_received=0, io_calls=0)
        self.assert_has(exchange[1], mpi_calls=2, bytes_sent=0, bytes_received=300, io_calls=0)
        self.assertTrue(0 < exchange[1]["mpi_seconds"] < exchange[1]["seconds"])
        self.assert_has(recorded["inside MPI"], calls=2, mpi_calls=0)
        self.assert_has(recorded["left open"], calls=2, unfinished=2, mpi_calls=2)
