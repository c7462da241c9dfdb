"""Whatever bypasses the library is found in the kernel's account, or the report says that it cannot know."""

import os
import random
import shutil
from pathlib import Path

import pytest
from harness import IOGAUGE, LIBRARY, run
from load_checks import (
    BYPASS,
    MIB,
    both_ways,
    check_distrusted,
    health_of,
    in_shell,
    notes_of,
    preload,
    process_of,
    report_of,
    tree,
)
from recorded import Recorded

CANNOT_KNOW = "cannot be known"


class RandomTree:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.bytes = self.measured_bytes = 0
        self.reaps_automatically = False
        self.plan = self.node("x", self.random.choice("-_"), depth=0, has_library=True, has_variables=True)

    def node(self, start, end, depth, has_library, has_variables):
        has_variables = has_variables and start != "e"
        has_library = has_library if start == "f" else has_variables and start != "s"
        size = self.random.randrange(300_000, MIB)
        self.bytes += size
        self.measured_bytes += size if has_library else 0
        count = self.random.randrange(2, 5) if depth == 0 else self.random.randrange(4 - depth)
        # Nothing at all can tell of the children that an unmeasured program has reaped automatically.
        end = "-" if end == "a" and not has_library else end
        self.reaps_automatically |= end == "a" and count > 0
        children = [
            self.node(
                self.random.choice("fxvpse"), self.random.choice("----__kka"), depth + 1, has_library, has_variables
            )
            for _ in range(count)
        ]
        return " ".join(["[", start, end, str(size), *children, "]"])


@both_ways
def test_in_random_trees_recorded_and_unseen_bytes_are_the_truth_unless_that_cannot_be_known(record):
    known = 0
    for seed in range(60):
        truth = RandomTree(seed)
        report = report_of(record(*tree(truth.plan)))
        totals, context = report["totals"][0], (seed, truth.plan, report["notes"])

        assert totals["bytes_written"] == totals["bytes_read"] == truth.measured_bytes, context
        if totals["unseen_bytes_written"] is None:
            assert truth.reaps_automatically, context
        else:
            known += 1
            assert totals["bytes_written"] + totals["unseen_bytes_written"] == truth.bytes, context
            # The loading of a program that is not measured cannot be told from its other reads.
            beyond = totals["bytes_read"] + totals["unseen_bytes_read"] - totals["loading_bytes_read"] - truth.bytes
            assert 0 <= beyond <= 8192 * truth.plan.count("["), context
        assert (report["verdict"][0]["health"] == "unknown") == (
            truth.measured_bytes != truth.bytes or totals["unseen_bytes_written"] is None
        ), context
        assert not any("separately" in note for note in report["notes"]), context
    assert known >= 40


@both_ways
def test_unseen_bytes_go_to_the_program_that_moved_them(record):
    recorded = record(*in_shell([BYPASS, "write"], "cat /etc/passwd > /dev/null"))

    assert [process_of(recorded, name)["unseen_bytes_written"] for name in ("sh", "bypass", "cat")] == [0, MIB, 0]
    check_distrusted(recorded, f"1,048,576 written by process {process_of(recorded, 'bypass')['pid']} ")


@both_ways
@pytest.mark.parametrize(
    "child", [[BYPASS, "write-and-die"], ["env", "-i", BYPASS, "write"]], ids=["killed", "cleared"]
)
def test_unseen_bytes_of_a_child_that_could_not_check_itself_go_to_its_parent(record, child):
    recorded = record(*in_shell(child))

    assert process_of(recorded, "sh")["unseen_bytes_written"] == MIB
    check_distrusted(recorded, f"written by process {process_of(recorded, 'sh')['pid']} ")


@both_ways
def test_many_small_programs_do_not_hide_a_static_ones_reads(record):
    recorded = record(*tree("[ x - 0 " + "[ p - 0 ] " * 200 + "[ s - 20000 ] ]"))

    totals = report_of(recorded)["totals"][0]
    assert 20_000 <= totals["unseen_bytes_read"] - totals["loading_bytes_read"] < 24_000
    check_distrusted(recorded, "a child that left no record")


@both_ways
def test_a_static_child_that_is_reaped_automatically_cannot_be_known(record):
    recorded = record(*tree("[ x a 10 [ s - 1000 ] ]"))

    assert report_of(recorded)["totals"][0]["unseen_bytes_written"] is None
    check_distrusted(recorded, CANNOT_KNOW)


@both_ways
def test_a_measured_child_that_is_reaped_automatically_checks_itself(record):
    recorded = record(*tree("[ x a 10 [ p - 1000 ] [ f - 1000 ] ]"))

    recorded.totals().check(bytes_written=2010, unseen_bytes_written=0)
    assert (health_of(recorded), notes_of(recorded)) == ("healthy", "")


@both_ways
def test_a_forked_child_that_calls_no_wrapper_checks_itself(record):
    check_distrusted(record(BYPASS, "write-in-reaped-child"), "1,048,576 written by process")


@both_ways
def test_a_killed_child_that_is_reaped_automatically_cannot_be_known(record):
    check_distrusted(record(*tree("[ x a 10 [ p k 1000 ] ]")), CANNOT_KNOW)


def test_a_killed_process_that_nobody_waited_for_cannot_be_known():
    check_distrusted(preload(BYPASS, "write-and-die", status=-9), CANNOT_KNOW)


@both_ways
def test_an_unmeasured_child_that_outlives_the_command_cannot_be_known(record):
    os.mkfifo("go")
    recorded = record("sh", "-c", "exec >/dev/null 2>&1; env -i cat go & sleep 1")
    try:
        check_distrusted(recorded, CANNOT_KNOW)
    finally:
        Path("go").write_text("")


@both_ways
def test_what_is_tolerated_in_one_process_does_not_add_up_in_many(record):
    check_distrusted(record(*in_shell(*[[BYPASS, "read-little"]] * 100)), "some I/O bypassed the library")


def test_what_a_process_did_before_it_was_measured_is_named_but_not_blamed_on_the_program():
    variables = f"LD_PRELOAD={LIBRARY} IOGAUGE_OUTPUT=out"
    run("sh", "-c", f"head -c 1M /dev/zero > staged; {variables} exec true")

    assert "and written 1,048,576; they are left out" in notes_of(Recorded("out"))
    assert health_of(Recorded("out")) == "healthy"


@both_ways
def test_asynchronous_io_by_inline_system_calls_is_named(record):
    check_distrusted(record(BYPASS, "aio"), "asynchronous I/O bypassed the library")


IMPORTS = (
    "import pytest, ssl, sqlite3, subprocess, os; subprocess.run('ls -l /etc | sort', shell=True); os.system('id')"
)
POOL = (
    "import multiprocessing as m; m.set_start_method('spawn'); p = m.Pool(2); p.map(abs, range(9)); p.close(); p.join()"
)


@both_ways
@pytest.mark.parametrize(
    "command",
    [
        ["/usr/bin/python3", "-c", IMPORTS],
        ["/usr/bin/python3", "-c", POOL],
        ["bash", "-c", "tar cz /etc/apt | (gzip -d; true) | wc -c; x=$(date); missing-program; sleep 0 & wait"],
        in_shell("echo 'int main(void) {}' > a.c", "cc a.c", "./a.out"),
        ["java", "-Xlog:disable", "-version"],
        [BYPASS, "fail-to-load"],
    ],
    ids=["packages", "workers", "shell", "compiler", "java", "plugins"],
)
def test_ordinary_programs_raise_no_alarm(record, command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    recorded = record(*command)

    for alarm in ("bypassed", CANNOT_KNOW, "no wrapper saw", "separately", "removed"):
        assert alarm not in notes_of(recorded)
    assert "not seen" not in report_of(recorded)["verdict"][0]["headline"]
    if POOL not in command:  # Its resource tracker outlives it.
        run(IOGAUGE, "report", recorded.path, "--fail-if", "bytes_written>1T")
