import json

import pytest
from sites import BUILT, SitesTest

pytestmark = pytest.mark.needs("libunwind", "libdw")


class Safety(SitesTest):
    def harmless(self, scenario, puts, through="put;write"):
        """The workload checks itself. Its stacks must be whole too, or leaving them out would pass."""
        for options in ("--level all", "--level log_detailed", "--stacks --level count"):
            with self.subTest(options=options):
                self.measure(options, "hazards", scenario)
                self.assert_site(self.sites(), "put", "put", puts, puts)
        weights = self.folded()
        self.assertEqual(self.weight_of("put;write", weights), puts)
        self.assertNotIn("put;write", weights)
        self.assertGreater(self.weight_of(through, weights), 0, weights)

    def test_closing_every_descriptor(self):
        self.harmless("closes-everything", 8)

    def test_errno_and_dlerror(self):
        self.harmless("errno", 4)

    def test_a_threads_first_call_does_not_allocate(self):
        self.harmless("inside-malloc", 1)

    def test_small_stacks_of_threads_signals_and_coroutines(self):
        self.harmless("small-stacks", 7, "put_on_small_stack;put_with;put;write")

    def test_fork_while_another_thread_holds_the_loaders_lock(self):
        self.harmless("loader-locked", 1, "forks_while_loader_is_locked;fork_and_put;put;write")

    def test_fork_while_another_thread_unwinds(self):
        self.harmless("forks-while-unwinding", 40)

    def test_a_handler_that_jumps_out(self):
        self.harmless("jumps", 1, "jumps;put;write")

    def test_calls_that_were_jumped_out_of_still_add_up(self):
        self.measure("--level all", "hazards", "jumps")
        (totals,) = json.loads(self.iogauge("report", self.recording, "--format", "json").stdout)["totals"]
        writes = [row for row in self.sites() if row["operation"] == "write"]
        self.assertEqual(sum(int(row["calls"]) for row in writes), totals["writes"])
        files = self.iogauge("report", self.recording, "--view", "files").stdout
        self.assertEqual("  (other files)\n" in files, "could not be tied to their file" in files, files)

    def test_a_program_that_uses_libunwind_itself(self):
        self.harmless("uses-libunwind", 2)

    def test_handlers_that_interrupt_the_unwinder(self):
        for options in ("--stacks", "--level log_detailed"):
            with self.subTest(options=options):
                puts, handled = map(int, self.measure(options, "hazards", "interrupted").split())
                rows = self.sites()
                self.assert_site(rows, "put", "put", puts, puts)
                self.assert_site(rows, "handler", "handler", handled, 2 * handled)

    def test_exceptions_keep_their_own_unwinder(self):
        for command in (["exceptions"], ["lines", "plugins", BUILT / "libexceptions.so"]):
            with self.subTest(command=command):
                self.measure("--level all", *command)
                self.assert_site(self.sites(), "endl", "store::Journal::append(int)", 10, 20)

    def test_libunwind_is_loaded_only_for_stacks(self):
        for options, loaded in (("--level log_detailed", False), ("--stacks", True)):
            self.assertEqual("libunwind" in self.measure(options, "/bin/cat", "/proc/self/maps"), loaded)
