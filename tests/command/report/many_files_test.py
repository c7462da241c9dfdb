"""What many files cost."""

import os
import struct
from collections import Counter
from pathlib import Path

import pytest
from recorded import total
from used_files import UsedFiles

FILES_IN_FOLDER = 1000
BYTES_IN_FOLDER = FILES_IN_FOLDER * (FILES_IN_FOLDER + 1) // 2
# A recording grows by a segment at a time, so up to this much of it is not used yet.
LARGEST_SEGMENT = 4 << 20


def make_grid(folders):
    """File N has N + 1 bytes. Records go by name, so the folders can be links to one, which spares the disk."""
    os.mkdir("0")
    for file in range(FILES_IN_FOLDER):
        Path(f"0/{file}").write_text("x" * (file + 1))
    for folder in range(1, folders):
        os.symlink("0", str(folder))
    return ["grid", str(folders), str(FILES_IN_FOLDER)]


def grid_paths(folders):
    here = Path.cwd()
    return (f"{here}/{folder}/{file}" for folder in range(folders) for file in range(FILES_IN_FOLDER))


def disk_use(recorded):
    return sum(file.stat().st_blocks * 512 for file in recorded.path.iterdir())


def bytes_used(recorded):
    """The header of a process's file says where its records end."""
    with open(recorded.file_of_rank(0), "rb") as file:
        return struct.unpack("<16xQ", file.read(24))[0]


def check_each_file_once(used, folders):
    used.totals().check(bytes_read=folders * BYTES_IN_FOLDER, reads=folders * FILES_IN_FOLDER)
    used.text("--view", "files", "--format", "csv", "-o", "files.csv")
    times_listed = Counter()
    # A million parsed rows would take gigabytes.
    with open("files.csv") as lines:
        assert next(lines).startswith("path,bytes_read,bytes_written,reads,writes,opens,")
        for line in lines:
            path, _, counts = line.partition(",")
            assert counts.startswith(f"{int(path.rpartition('/')[2]) + 1},0,1,0,1,"), line
            times_listed[path] += 1
    assert [path for path in grid_paths(folders) if times_listed.pop(path, 0) != 1] == []
    assert not times_listed


def test_a_small_programs_recording_takes_under_64_kib():
    assert disk_use(UsedFiles("write", "100", "data", "read", "100", "data")) < 64 * 1024


def test_a_file_that_is_opened_read_once_and_closed_costs_at_most_512_bytes_and_its_name():
    folders = 20
    for_none = bytes_used(UsedFiles())
    used = UsedFiles(*make_grid(folders))

    allowed = sum(512 + len(path) for path in grid_paths(folders))
    assert bytes_used(used) - for_none <= allowed
    assert disk_use(used) <= allowed + LARGEST_SEGMENT
    check_each_file_once(used, folders)


@pytest.mark.parametrize("source", [[], ["--trap"]], ids=["replaced", "trapped"])
def test_past_the_limit_files_fold_into_one_row_and_totals_stay_exact(source):
    used = UsedFiles(*make_grid(1), options=[*source, "--max-files", "100"])

    files = used.files()
    assert 90 < len(files) <= 101
    used.totals().check(bytes_read=total(files, "bytes_read"))
    named = {path: row for path, row in files.items() if path.startswith("0/")}
    files["(other files)"].check(bytes_read=BYTES_IN_FOLDER - total(named, "bytes_read"))
    assert "--max-files" in used.text()


@pytest.mark.full
@pytest.mark.parametrize("folders", [100, 1000])
def test_up_to_a_million_files_are_all_reported_with_exact_totals(folders):
    check_each_file_once(UsedFiles(*make_grid(folders)), folders)
