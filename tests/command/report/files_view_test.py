"""`iogauge report --view files`, in each format."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import IOGAUGE, run
from recorded import parse_csv
from used_files import UsedFiles

FILES = ("--view", "files")
TWO_PROCESSES = (
    "write 1000 a.h5 write 200 b.txt read 10 /etc/passwd read 20 /proc/self/status "
    "fork read 300 a.h5 write 40 c.h5 write 5 c.h5"
).split()
# In the tests' tables, the cost of a file is these columns with spaces between them.
COST = ("bytes_read", "bytes_written", "reads", "writes", "opens")
AWKWARD_NAMES = [
    *(b"a,b", b'say "so"', b"two\nlines", b"tab\there", b"return\r", b"\x1b[31mred", b"\xc2\x9bJ"),
    *(b"=1+1", b"a,=1+1", b"a;=1+1", b"bad\xff\xfe", b"cut\xe2\x82", b"\xed\xa0\x80", b"back\\x41\\n"),
    *(b"caf\xc3\xa9", b"{}%s%n", b"trailing space "),
]


@pytest.fixture
def used():
    return UsedFiles(*TWO_PROCESSES)


def relative(text):
    return text.replace(f"{Path.cwd()}/", "")


def costs_in(rows):
    def name(row):
        return (f"{row['rank']}  " if "rank" in row else "") + relative(row["path"])

    costs = {name(row): " ".join(str(row[column]) for column in COST) for row in rows}
    assert len(costs) == len(rows)
    return costs


def costs_in_text(text):
    """Sizes below 10,000 bytes are shown exactly."""
    rows = [relative(line).split(maxsplit=9) for line in text.splitlines()[1:]]
    costs = {name: " ".join([read, written, *calls]) for _, _, read, _, written, _, *calls, name in rows}
    assert len(costs) == len(rows)
    return costs


def test_in_text_system_files_fold_into_one_row_and_the_rows_add_up_to_the_total(used):
    last_rows = {"(2 system files)": "30 0 2 0 2", "total": "330 1245 3 4 7"}
    assert costs_in_text(used.text(*FILES)) == {
        "a.h5": "300 1000 1 1 2",
        "b.txt": "0 200 0 1 1",
        "c.h5": "0 45 0 2 2",
        **last_rows,
    }
    assert costs_in_text(used.text(*FILES, "--per-rank")) == {
        "0  a.h5": "0 1000 0 1 1",
        "1  a.h5": "300 0 1 0 1",
        "0  b.txt": "0 200 0 1 1",
        "1  c.h5": "0 45 0 2 2",
        **last_rows,
    }
    assert costs_in_text(used.text(*FILES, "--include", "/etc/*")) == {
        "/etc/passwd": "10 0 1 0 1",
        "subtotal of 1 selected file": "10 0 1 0 1",
        "(4 filtered-out files)": "320 1245 2 4 6",
        "total": "330 1245 3 4 7",
    }
    used.totals().check(bytes_read=330, bytes_written=1245)


def test_the_costliest_files_come_first(used):
    seconds = [float(row["seconds"]) for row in used.rows(*FILES)]
    assert seconds == sorted(seconds, reverse=True)
    assert seconds[-1] > 0


def test_without_times_bytes_decide_the_order_and_top_folds_the_rest():
    counted = UsedFiles(*TWO_PROCESSES, options=["--level", "count"])
    lines = counted.text(*FILES, "--top", "1").splitlines()
    assert len(lines) == 5
    assert lines[1].endswith(os.path.abspath("a.h5"))
    assert " 245 B " in lines[2]
    assert lines[2].endswith("(2 more files)")
    counted.file("a.h5").check(seconds="")


@pytest.mark.parametrize("form", ["csv", "json"])
def test_csv_and_json_list_every_file_merged_by_rank_or_filtered(used, form):
    def costs(options=""):
        text = used.text(*FILES, "--format", form, *options.split())
        return costs_in(parse_csv(text) if form == "csv" else json.loads(text)["files"])

    assert costs() == {
        "a.h5": "300 1000 1 1 2",
        "b.txt": "0 200 0 1 1",
        "c.h5": "0 45 0 2 2",
        "/etc/passwd": "10 0 1 0 1",
        "/proc/self/status": "20 0 1 0 1",
    }
    by_rank = {"0  a.h5": "0 1000 0 1 1", "1  a.h5": "300 0 1 0 1", "1  c.h5": "0 45 0 2 2"}
    assert costs("--per-rank --include *.h5") == by_rank
    assert costs("--include *.h5 --include b.* --exclude a.*") == {"b.txt": "0 200 0 1 1", "c.h5": "0 45 0 2 2"}
    assert costs("--exclude *.[ht]* --exclude /proc/*") == {"/etc/passwd": "10 0 1 0 1"}


def test_a_filter_leaves_the_totals_of_json_whole_and_options_may_come_before_the_input(used):
    report = json.loads(run(IOGAUGE, "report", *FILES, "--format", "json", "--include", "b.txt", used.path).stdout)
    assert len(report["files"]) == 1
    assert report["totals"][0]["bytes_written"] == 1245
    assert report["processes"][1]["bytes_written"] == 45


def darshan_lines(text):
    return [line.split("\t") for line in text.splitlines() if line and not line.startswith("#")]


def test_darshan_text_has_the_columns_of_darshan_parser(used):
    # Inside a chroot, no mount need hold the file.
    root_is_mounted = " / " in Path("/proc/self/mounts").read_text()
    for options, expected in {
        (): {"-1 a.h5": "1000", "1 c.h5": "45"},
        ("--per-rank",): {"0 a.h5": "1000", "1 a.h5": "0", "1 c.h5": "45"},
    }.items():
        lines = darshan_lines(used.text(*FILES, "--format", "darshan-text", "--include", "*.h5", *options))
        assert len(lines) == len(expected) * (69 + 17)
        written, ids = {}, set()
        for module, rank, record_id, counter, value, path, mount, _ in lines:
            assert module == "POSIX"
            assert path.startswith(mount) or (mount == "UNKNOWN" and not root_is_mounted)
            ids.add(record_id)
            if counter == "POSIX_BYTES_WRITTEN":
                written[f"{rank} {relative(path)}"] = value
        assert len(ids) == 2
        assert written == expected


def test_the_report_can_go_to_a_file(used):
    for form in ("darshan-text", "json", "text", "csv"):
        assert used.text(*FILES, "--format", form, "-o", "report") == ""
        assert Path("report").read_text() == used.text(*FILES, "--format", form)


@pytest.mark.parametrize(
    "place, reason",
    [("missing/report", "No such file"), ("/dev/full", "No space left"), ("recording/run.iog", "will not write")],
)
def test_it_says_why_the_report_cannot_go_to_a_file(used, place, reason):
    message = used.refusal("-o", place).stderr
    assert place in message
    assert reason in message
    used.totals().check(bytes_written=1245)


def test_awkward_paths_stay_text_in_each_format():
    used = UsedFiles(*(word for name in AWKWARD_NAMES for word in ("write", "1", name)))

    def report(*options):
        """Decoding fails unless the report is valid UTF-8."""
        text = os.fsencode(used.text(*options, "--top", "0")).decode()
        assert not re.search("[\x1b\r\x9b]", text)
        return text

    def check_paths(paths):
        found = {re.sub(rb"\\x(..)", lambda code: bytes([int(code[1], 16)]), path.encode()) for path in paths}
        assert found == {os.path.abspath(name) for name in AWKWARD_NAMES}

    csv = report(*FILES, "--format", "csv")
    check_paths(row["path"] for row in parse_csv(csv))
    assert f'"{os.path.abspath("a;=1+1")}"' in csv
    assert "café" in csv
    check_paths(row["path"] for row in json.loads(report(*FILES, "--format", "json"))["files"])
    check_paths(line[5] for line in darshan_lines(report(*FILES, "--format", "darshan-text")))
    check_paths(line[line.index("/") :] for line in report(*FILES).splitlines()[1:-1])
    # The summary's first line holds the names too, as the command's arguments.
    check_paths(line[line.index("/") :] for line in report().splitlines()[1:] if "  /" in line)
