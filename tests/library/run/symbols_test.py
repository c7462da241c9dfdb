"""The symbols that the library exports, and those that the workloads import."""

import signal

from harness import DATA, LIBRARY, SOURCE, run
from recorded import measure
from run_checks import workload


def symbols(file, selection):
    rows = (line.split() for line in run("nm", "-D", "--format=posix", selection, file).stdout.splitlines())
    # The type A marks the name of a version.
    return {name.partition("@")[0] for name, kind, *_ in rows if kind != "A"}


def names_in(table):
    """Returns the names in the table's first column."""
    _, *rows = (row for row in table.read_text().splitlines() if row and not row.startswith("#"))
    assert rows
    return {name.partition(">")[0] for row in rows for name in row.split("\t")[0].split()}


def test_the_fortified_builds_do_use_the_other_forms_which_still_catch_an_overflow():
    for program, imported in {
        "descriptors": "open openat pread pwritev stat",
        "descriptors-fortified": "__open64_2 __openat64_2 __read_chk __pread64_chk __recv_chk stat64",
        "streams-fortified": "__fprintf_chk __fgets_chk __overflow __uflow",
    }.items():
        assert set(imported.split()) <= symbols(*workload(program), "--undefined-only")
    measure(*workload("descriptors-fortified", "overflow"), status=-signal.SIGABRT)


def test_the_library_exports_what_it_replaces_and_its_own_interface_and_nothing_else():
    exported = symbols(LIBRARY, "--defined-only")
    assert exported & names_in(SOURCE / "events/not_replaced.tsv") == set()
    replaced = names_in(SOURCE / "events/entry_points.tsv")
    replaced |= {f"GOMP_{name}" for name in names_in(SOURCE / "events/openmp.tsv")}
    assert replaced - exported == set()
    others = {name for name in exported - replaced if not name.startswith(("iogauge_", "MPI_", "PMPI_"))}
    assert others <= {
        "pthread_create",
        "ompt_start_tool",
        "__gmon_start__",
        "PAPI_hl_region_begin",
        "PAPI_hl_region_end",
    }


def test_every_specified_entry_point_is_replaced_or_left_alone_for_a_stated_reason():
    specified = names_in(DATA / "entry-points.tsv")
    assert len(specified) > 400
    assert specified - symbols(LIBRARY, "--defined-only") - names_in(SOURCE / "events/not_replaced.tsv") == set()
