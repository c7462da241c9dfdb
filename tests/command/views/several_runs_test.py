"""Several inputs as one job, and the comparison of two."""

import json
import shutil
import time
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, darshan_samples, run
from judged import ON_SLOW_DISK
from recorded import Recorded, measure, parse_csv
from view_checks import OPERATE, measure_script, sums, view


def as_log(recorded):
    run(IOGAUGE, "export", recorded.path, "--to", "darshan", "-o", f"{recorded.path}.darshan")
    return Recorded(f"{recorded.path}.darshan")


def changes(*arguments):
    rows = parse_csv(run(IOGAUGE, "diff", *arguments, "--format", "csv").stdout)
    here = f"{Path.cwd()}/"
    return {
        (row["kind"], row["name"].removeprefix(here), row["measure"]): row for row in rows if row["kind"] != "total"
    }


@pytest.mark.parametrize("logs", [0, 1, 2], ids=["recordings", "mixed", "logs"])
def test_inputs_of_any_kind_add_up(logs):
    inputs = [measure("dd", "if=/dev/zero", "of=both", "bs=100", f"count={count}", "status=none") for count in (1, 2)]
    inputs = [as_log(each) for each in inputs[:logs]] + inputs[logs:]
    first, rest = inputs[0], (inputs[1].path, inputs[0].path)

    view(first, "files", "path", *rest, "--counters")["both"].check(bytes_written=300, writes=3, POSIX_WRITES=3)
    first.rows(*rest)[0].check(bytes_written=300, processes=2)
    for name in ("filesystems", "timeline", "processes"):
        assert sums(first.rows(*rest, "--view", name), "bytes_written") == {"bytes_written": 300}, name
    assert view(first, "folders", "path", *rest)["."]["bytes_written"] == "300"
    for name in ("text", "json", "html", "darshan-text"):
        assert first.text(*rest, "--format", name)
    run(IOGAUGE, "report", first.path, *rest, "--fail-if", "bytes_written>299", status=3)


@pytest.mark.parametrize("convert", [lambda recorded: recorded, as_log], ids=["recordings", "logs"])
def test_the_pause_between_two_runs_is_not_part_of_either(convert):
    first = convert(measure(*ON_SLOW_DISK, OPERATE, "every", "100"))
    time.sleep(1)
    second = convert(measure(*ON_SLOW_DISK, OPERATE, "every", "100"))
    rates = [each.totals().number("write_bytes_per_second") for each in (first, second)]
    both = json.loads(first.text(second.path, "--format", "json"))

    assert both["totals"][0]["write_bytes_per_second"] == pytest.approx(2 / sum(1 / rate for rate in rates), rel=0.01)
    assert both["totals"][0]["elapsed_seconds"] > 1.2
    assert both["findings"][0]["share"] > 0.3


def test_the_files_of_a_recording_and_a_copy_of_it_count_once():
    recorded = measure_script("echo 1 > a; cat a > b", options=["--no-pack"])
    shutil.copytree(recorded.path, "copy")
    files = sorted(recorded.path.glob("*.iog"))

    assert Recorded(files[0]).rows(*files[1:]) == recorded.rows() == recorded.rows("copy")
    assert "note:" not in Recorded(files[0]).text(*files[1:])
    assert "one of several files" in Recorded(files[0]).text(files[1])


def test_real_logs_add_up():
    paths = sorted(darshan_samples().glob("v3.41*.darshan"))
    columns = ("bytes_read", "bytes_written", "reads", "writes", "processes")
    assert sums(Recorded(paths[0]).rows(*paths[1:]), *columns) == sums(
        [Recorded(path).totals() for path in paths], *columns
    )


def test_an_input_that_is_missing_or_is_the_output_is_refused():
    log = as_log(measure_script("echo 1 > a"))
    assert "missing" in run(IOGAUGE, "report", log.path, "missing", status=1).stderr
    assert "that is the input" in run(IOGAUGE, "report", "recording", log.path, "-o", log.path, status=1).stderr


def test_equal_runs_in_different_folders_do_not_differ_once_mapped():
    script = "mkdir {0}; cd {0}; $OPERATE fill 3 50; name=$(mktemp -p .); echo 1 > $name; mv $name result"
    a, b = (measure_script(script.format(folder)).path for folder in ("one", "two"))

    assert changes(a, b)["file", "two/result", "bytes_written"]["status"] == "added"
    for option in ("one=two", f"{Path.cwd()}/two/={Path.cwd()}/one"):
        assert {key for key in changes(a, b, "--map", option, "--include", ".") if key[0] == "file"} == set()
    assert "is not two folders" in run(IOGAUGE, "diff", a, b, "--map", "one", status=2).stderr


def test_a_change_shows_in_its_folder_and_a_slow_file_is_no_noise():
    a = measure_script("$OPERATE fill 2 3; $OPERATE write same; rm -r d?")
    b = measure_script("$OPERATE fill 2 5; $OPERATE write same; rm -r d?")
    found = changes(a.path, b.path)

    found["folder", "d1", "bytes_written"].check(a=30, b=50, change=20)
    found["folder", "d1", "files"].check(change=2)
    assert "Folders:" in run(IOGAUGE, "diff", a.path, b.path).stdout
    slow = [measure("sh", "-c", f"mkfifo p{wait}; mv p{wait} p; (sleep {wait}; echo > p) & cat p") for wait in (0, 1)]
    assert float(changes(slow[0].path, slow[1].path)["file", "p", "seconds"]["change"]) > 0.5


def test_a_finding_that_is_gone_is_named():
    faulty = measure(*ON_SLOW_DISK, BUILD / "tests/command/findings/frequent_syncs")
    found = changes(faulty.path, measure("true").path)
    assert found["finding", "frequent_syncs", "seconds"]["status"] == "removed"


def test_a_job_is_known_as_trapped_whichever_of_its_runs_was():
    trapped, plain = (lambda: measure("true", options=["--trap"])), (lambda: measure("true"))
    for first, second in ((trapped(), plain()), (plain(), trapped())):
        assert "trapped, which inflates" in first.text(second.path)


def test_a_budget_on_the_whole_job_ignores_filters():
    recorded = measure("sleep", "0.05")
    for condition, status in {"elapsed_seconds>0.04": 3, "elapsed_seconds>1000": 0}.items():
        run(IOGAUGE, "report", recorded.path, "--exclude", "/usr/*", "--fail-if", condition, status=status)


def test_a_long_command_is_cut_between_characters():
    for start in ("", "x"):
        assert measure("true", start + "é" * 100).text().splitlines()[0].endswith("é...")
