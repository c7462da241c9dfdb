"""The bytes that are brought into mappings, and the time in their page faults."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from harness import BUILD, DATA, PYTHON_PACKAGE, run
from recorded import Recorded, measure, recording_in

MAPS = BUILD / "tests/library/mappings/maps"
WHOLE = 32 << 20
# The kernel maps a whole folio for one fault, and a folio can have this size.
FAULT_AROUND = 2 << 20
FORBIDDING = [
    "strace",
    "-f",
    "-o",
    "/dev/null",
    "-e",
    "trace=perf_event_open",
    "-e",
    "fault=perf_event_open:error=EPERM",
]


@pytest.fixture(autouse=True)
def inputs():
    for name in ("input", "other"):
        Path(name).write_bytes(bytes(WHOLE))


@pytest.fixture(params=["replaced", "trapped"])
def source(request):
    return ["--trap"] if request.param == "trapped" else []


@pytest.fixture
def with_perf_events():
    if "forbidden" in (message := run(*recording_in("probe", "--faults"), "true").stderr):
        pytest.skip(message)


@pytest.mark.parametrize(
    "scenario",
    """unmapped left_at_exit left_at_exec in_pieces in_pieces_of_huge_pages moved small queued threads inherited
    inherited_privately""".split(),
)
def test_each_page_that_was_brought_in_counts_once_and_not_as_read(source, scenario):
    measured = measure(MAPS, scenario, options=source)
    files = measured.files()
    files["input"].check(bytes_brought_in=WHOLE, bytes_read=0, fault_seconds="")
    if "other" in files:
        files["other"].check(bytes_brought_in=0)
    assert "at least" not in measured.text()


def test_pages_that_were_dropped_count_again_when_they_come_back(source):
    measure(MAPS, "dropped", options=source).file("input").check(bytes_brought_in=WHOLE + WHOLE // 2)


def test_folders_file_systems_and_the_job_have_the_sum():
    measured = measure(MAPS, "unmapped")
    measured.totals().check(bytes_brought_in=WHOLE)
    assert sum(row.number("bytes_brought_in") for row in measured.rows("--view", "filesystems")) == WHOLE
    (folder,) = (row for row in measured.rows("--view", "folders") if row["path"] == os.getcwd())
    folder.check(bytes_brought_in=WHOLE)
    assert "64.0 MiB of files were mapped, and 32.0 MiB were brought into mappings" in measured.text()


def test_what_a_killed_process_had_mapped_is_unknown(source):
    measured = measure(MAPS, "killed", options=source, status=-signal.SIGKILL)
    files = measured.files()
    files["input"].check(bytes_brought_in="")
    files["other"].check(bytes_brought_in=WHOLE)
    assert "killed or running process has in its mappings is unknown" in measured.text()


def test_the_page_map_is_read_under_a_seccomp_filter():
    # A filter that was there first may kill for the calls that are otherwise used.
    filtered = ["strace", "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=move_pages,ioctl"]
    for scenario in ("unmapped", "small"):
        run(*filtered, *recording_in(scenario), MAPS, scenario)
        Recorded(scenario).file("input").check(bytes_brought_in=WHOLE)
        Recorded(scenario).totals().check(unseen_bytes_written=0)
        assert "bypassed" not in Recorded(scenario).text()
        assert "move_pages" not in Path("calls").read_text()


def test_an_earlier_recording_does_not_know_them():
    Recorded(DATA / "recordings/v2").totals().check(bytes_brought_in="", fault_seconds="")


WITH_PAPI = """
import iogauge, json, mmap, os, sys
def mapped(name):
    return mmap.mmap(os.open(name, os.O_RDONLY), 0, prot=mmap.PROT_READ)
half, values = 16 << 20, []
early = mapped("input")
early[:half:4096]
try:
    with iogauge.count(f"{sys.argv[1]}:path=*/input", f"{sys.argv[1]}:path=*/other") as counts:
        early[::4096]
        late = mapped("other")
        values.append(list(counts.values()))
        late[::4096]
        values.append(list(counts.values()))
        late.madvise(mmap.MADV_DONTNEED, 0, half)
        early.close()
        values.append(list(counts.values()))
    print(json.dumps(values))
except iogauge.Error as error:
    print(json.dumps(str(error)))
"""


def with_papi(event, *launcher):
    return json.loads(run(*launcher, sys.executable, "-c", WITH_PAPI, event, variables=PYTHON_PACKAGE).stdout)


def test_papi_read_includes_live_mappings_even_one_from_before_papi():
    (early, untouched), *later = with_papi("BYTES_BROUGHT_IN")
    assert (WHOLE // 2 - FAULT_AROUND <= early <= WHOLE // 2, untouched) == (True, 0)
    assert later == [[early, WHOLE]] * 2


def test_papi_refuses_what_it_cannot_give():
    assert "iogauge run --faults" in with_papi("FILE_FAULT_NSEC")
    assert "iogauge run --faults" in with_papi("FILE_FAULTS", *recording_in("recording"))
    assert "only a process itself" in with_papi("BYTES_BROUGHT_IN:scope=job")


def test_papi_has_the_faults_that_the_launcher_has_seen(with_perf_events):
    (early, untouched), (same, late), last = with_papi("FILE_FAULTS", *recording_in("recording", "--faults"))
    assert (untouched, same, last) == (0, early, [early, late])
    assert WHOLE // FAULT_AROUND <= late <= WHOLE // 4096


# The product's own figure is compared with the clock around the loop, as the kernel's is the only work in it.
SCAN = """
import numpy, os, signal, time
data = numpy.memmap("link", dtype=numpy.uint8, mode="r")
start = time.monotonic()
data[:: 4096].sum()
print(time.monotonic() - start, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_slow_memmap_scan_gets_a_finding_with_its_time_and_the_name_that_it_used(with_perf_events):
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("/dev/fuse cannot be opened, so nothing was checked on slow storage")
    slow = Path.cwd() / "slow"
    slow.mkdir()
    Path("input").rename(slow / "input")
    (slow / "link").symlink_to("input")
    storage = [BUILD / "tests/slow_fs", "--cached", "--bytes-per-second=20000000", slow, "--"]

    done = run(*storage, *recording_in(Path.cwd() / "out", "--faults"), sys.executable, "-c", SCAN, status=None)

    seconds = float(done.stdout)
    files = Recorded("out").files()
    assert "slow/input" not in files
    assert float(files["slow/link"]["fault_seconds"]) == pytest.approx(seconds, rel=0.1)
    finding = json.loads(Recorded("out").text("--view=findings", "--format=json"))["findings"][0]
    assert (finding["kind"], finding["path"]) == ("page_faults", str(slow / "link"))
    assert "numpy.memmap" in finding["advice"]


def test_the_faults_of_threads_and_forked_children_go_to_their_files(with_perf_events, source):
    for scenario in ("threads", "inherited"):
        assert float(measure(MAPS, scenario, options=["--faults", *source]).file("input")["fault_seconds"]) > 0
    files = measure(MAPS, "unmapped", options=["--faults", *source]).files()
    assert float(files["other"]["fault_seconds"]) == 0
    assert [path for path in files if "recording" in path or "libiogauge" in path] == []


def test_memory_that_moves_to_a_files_former_addresses_is_not_the_files(with_perf_events):
    assert float(measure(MAPS, "succeeded", options=["--faults"]).file("input")["fault_seconds"]) == 0


def test_the_faults_of_a_moved_mapping_are_said_to_be_missing(with_perf_events, source):
    assert "`mremap` has moved" in measure(MAPS, "moved", options=["--faults", *source]).text()
    assert "mremap" not in measure(MAPS, "moved", options=source).text()


def test_where_perf_events_are_forbidden_the_message_says_so_and_the_program_runs():
    done = run(*FORBIDDING, *recording_in("out", "--faults"), MAPS, "unmapped")
    assert "perf events are forbidden here" in done.stderr
    Recorded("out").file("input").check(bytes_brought_in=WHOLE, fault_seconds="")


def test_page_faults_do_not_make_steps_look_parallel(with_perf_events):
    Path("mapped").write_bytes(bytes(4096))
    step = (
        "import mmap, os; mmap.mmap(os.open('mapped', os.O_RDWR), 0)[0]; "
        "os.write(os.open('out', os.O_WRONLY | os.O_CREAT), bytes(1 << 22))"
    )
    script = f'for step in 1 2 3; do {sys.executable} -c "{step}"; done; true'
    recorded = measure("sh", "-c", script, options=["--faults"])
    assert float(recorded.file("mapped")["fault_seconds"]) > 0
    row = recorded.file("out")
    assert row.number("write_bytes_per_second") == pytest.approx(3 * 2**22 / float(row["seconds"]), rel=0.2)
