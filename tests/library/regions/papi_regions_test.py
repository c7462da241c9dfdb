"""The regions of PAPI's high-level API are timer states."""

import sys
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, run
from recorded import measure

EVENTS = {"PAPI_EVENTS": "iogauge:::WRITE_BYTES"}


def check_example(job):
    rows = {row["name"]: row for row in job.rows("--view", "regions")}
    assert rows.keys() == {"checkpoint", "restart"}
    rows["checkpoint"].check(calls=3, bytes_written=3 * 8000, bytes_read=0, unfinished=0)
    rows["restart"].check(calls=1, bytes_written=0, bytes_read=8000, unfinished=0)


def test_the_regions_are_in_the_view_and_papis_own_report_is_as_before():
    check_example(measure(BUILD / "examples/regions", variables=EVENTS))
    (report,) = Path("papi_hl_output").iterdir()
    assert report.read_text().count('"iogauge:::WRITE_BYTES":"8000"') == 3


def test_the_systems_libpapi_gives_the_same_regions_and_keeps_its_results():
    # That libpapi has no event that works everywhere, so the example prints each result and goes on.
    example = (SOURCE / "examples/regions.c").read_text()
    Path("regions.c").write_text(example.replace("== PAPI_OK", '== PAPI_OK || puts("refused")'))
    run("cc", "regions.c", "-isystem", BUILD / "component", "-l:libpapi.so.7.0")
    job = measure("./a.out")
    check_example(job)
    assert job.stdout == run("./a.out").stdout


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_program_without_papi_does_not_find_the_functions_and_one_that_loads_it_late_does(is_recorded):
    program = f"""
import ctypes, os
print(hasattr(ctypes.CDLL(None), "PAPI_hl_region_begin"))
papi = ctypes.CDLL("{BUILD}/component/libpapi.so", ctypes.RTLD_GLOBAL)
papi.PAPI_library_init(papi.PAPI_get_opt(21, None) & 0xFFFF0000)
print(papi.PAPI_hl_region_begin(b"late"), os.write(2, b"12345"), papi.PAPI_hl_region_end(b"late"))
"""
    done = (measure if is_recorded else run)(sys.executable, "-c", program, variables=EVENTS)
    assert done.stdout == "False\n0 5 0\n"
    if is_recorded:
        (row,) = done.rows("--view", "regions")
        row.check(name="late", bytes_written=5)
