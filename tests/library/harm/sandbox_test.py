"""Programs that restrict their own system calls."""

import re

from harness import SOURCE
from modes import MODES, InEachMode, workload

SANDBOXED = workload("sandboxed")
LOST = "seccomp filter forbade"


class Seccomp(InEachMode):
    def check_totals(self):
        self.assertEqual((self.total("bytes_written"), self.written("out", "before")), (21_000, 1000))

    def check_nothing_lost(self):
        self.check_totals()
        self.assertEqual(self.written("out", "file-1999"), 10)
        self.assertNotIn("seccomp", self.report())

    def test_a_filter_that_forbids_the_librarys_calls_costs_only_detail(self):
        def check():
            self.check_totals()
            self.assertIn(LOST, self.report())

        for scenario in ("allows_only_its_own_calls", "forks", "forks_without_getpid", "looks_at_arguments"):
            for variables in ({}, {"BY_SYSCALL": "1"}):
                self.check_as_bare(SANDBOXED, scenario, variables=variables, then=check)
            self.check_as_bare("env", "IOGAUGE_LEVEL=all", SANDBOXED, scenario, modes=["run"], then=check)

    def test_threads_that_begin_under_a_filter(self):
        self.check_as_bare(SANDBOXED, "has_threads", variables={"BY_SYSCALL": "1"}, then=self.check_totals)

    def test_a_filter_that_leaves_the_library_alone_costs_nothing(self):
        for scenario in ("forbids_the_unneeded", "fails_to_install"):
            self.check_as_bare(SANDBOXED, scenario, then=self.check_nothing_lost)
        for scenario in ("forbids_the_unneeded", "has_a_filtered_vfork_child"):
            self.check_as_bare(SANDBOXED, scenario, SANDBOXED, "only_works", then=self.check_nothing_lost)

    def test_an_inherited_filter_does_not_stop_the_measuring(self):
        self.run_here(SANDBOXED, "forbids_the_unneeded", *MODES["run"], SANDBOXED, "only_works")
        self.assertEqual(self.written("out", "file-1999"), 10)

    def test_a_program_that_the_filter_would_kill_for_the_library_starts_without_it(self):
        said = lambda: self.assertIn("started without the library", self.report())  # noqa: E731
        self.check_as_bare(SANDBOXED, "forbids_what_a_start_needs", SANDBOXED, "only_works", then=said)

    def test_strict_mode_ends_the_measuring_and_no_budget_passes(self):
        def check():
            self.assertIn("what it did afterwards is unknown", self.report("--fail-if", "bytes_written>1005", status=1))

        self.check_as_bare(SANDBOXED, "is_strict", then=check)

    def test_the_list_of_own_system_calls_is_whole(self):
        listed = set(re.findall(r"SYS_\w+", (SOURCE / "src/library/intercept/sandbox.cpp").read_text()))
        made = set()
        for folder in ("core", "library/loader", "library/runtime", "library/stacks", "library/intercept"):
            for file in (SOURCE / "src" / folder).rglob("*.?pp"):
                made.update(re.findall(r"\bcall\((SYS_\w+)", file.read_text()))
        self.assertGreater(len(made), 30)
        # These are for PAPI, states that count the whole job, valgrind and mappings. Under a filter they are not made.
        self.assertEqual(
            made - listed, {"SYS_getdents64", "SYS_ppoll", "SYS_process_vm_readv", "SYS_ioctl", "SYS_move_pages"}
        )
