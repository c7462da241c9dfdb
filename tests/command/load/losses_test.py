"""Nothing is dropped or given to the wrong file without a word."""

import os
from pathlib import Path

import pytest
from harness import IOGAUGE, run
from load_checks import BUILT, BYPASS, both_ways, check_distrusted, in_shell, notes_of, preload, report_of
from recorded import Recorded, measure, recording_in
from running import eventually

WRITE = "dd if=/dev/zero bs=1000 count=1 status=none of="


@both_ways
@pytest.mark.parametrize("name", ["mpirun.sh", "srun", "mpiexec.hydra"])
def test_a_script_with_a_launchers_name_is_no_launcher(record, name):
    Path(name).write_text(f"#!/bin/sh\n{WRITE}out\necho >> out\n")
    Path(name).chmod(0o755)
    record(f"./{name}").file("out").check(bytes_written=1001)


@pytest.mark.parametrize("scenario", ["all-raw", "same-inode", "deepbind", "dlmopen"])
def test_bytes_follow_a_descriptor_that_is_closed_and_opened_unseen(scenario):
    recorded = measure(BYPASS, scenario, BUILT / "libreopen.so")

    assert [recorded.file(name).number("bytes_written") for name in ("first", "second")] == [10, 1000]
    assert notes_of(recorded) == ""


def test_a_descriptor_that_is_replaced_with_no_warning_sign_is_named():
    recorded = measure(BYPASS, "opened-first")

    assert "a descriptor was closed where no wrapper saw it" in notes_of(recorded)
    run(IOGAUGE, "report", recorded.path, "--include", "second", "--fail-if", "bytes_written>100", status=1)


@pytest.mark.parametrize("options", [[], ["-o", "out", "--stage", "always"], ["--trap"]], ids=str)
def test_a_child_that_outlives_the_command_is_kept(options):
    os.mkfifo("go")
    run(
        IOGAUGE,
        "run",
        "-q",
        *options,
        "--",
        "sh",
        "-c",
        f"exec >&- 2>&-; (read line < go; {WRITE}late; echo >> late) &",
    )
    (folder,) = [path for path in Path().iterdir() if path.is_dir()]
    assert eventually(lambda: any(end in notes_of(Recorded(folder)) for end in ("still running", "end not recorded")))

    Path("go").write_text("now\n")

    assert eventually(lambda: [path.name[:5] for path in folder.iterdir()] == ["node@"])
    Recorded(folder).file("late").check(bytes_written=1001)
    assert "running" not in notes_of(Recorded(folder))


@pytest.mark.parametrize("removal", ["rm -f out/*", "rm -rf out", "rm out/*-$child-0.iog"])
def test_files_that_are_removed_during_a_run_are_named_as_lost(removal):
    run(*recording_in("out"), *in_shell(f"{WRITE}a & child=$!", "wait", removal))

    check_distrusted(Recorded("out"), "files of the recording were removed")
    assert "did not load the library" not in notes_of(Recorded("out"))


def test_without_a_launcher_removed_files_are_named_too():
    recorded = preload(*in_shell(f"{WRITE}a", "rm -f out/*", f"{WRITE}b"), into="out")

    recorded.file("b").check(bytes_written=1000)
    check_distrusted(recorded, "files of the recording were removed")


@pytest.mark.parametrize("level", ["count", "time", "log", "all"])
def test_a_recording_without_a_launcher_has_its_real_level(level):
    assert report_of(preload("true", variables={"IOGAUGE_LEVEL": level}))["level"] == level


def test_one_file_of_a_recording_says_that_it_is_one_and_nothing_else():
    recorded = measure("env", *in_shell(f"{WRITE}a"), options=["--no-pack"])
    files = list(recorded.path.glob("*.iog"))

    assert len(files) == 4
    for file in files:
        notes = report_of(Recorded(file))["notes"]
        assert [note[:36] for note in notes] == ["the input is one of several files of"], file
        run(IOGAUGE, "report", file, "--fail-if", "bytes_written>1T", status=1)


def test_recordings_that_are_kept_side_by_side_under_new_names_are_whole():
    for name in ("a.iog", "b.iog"):
        next(measure("true").path.glob("node@*")).rename(name)
    assert notes_of(Recorded("a.iog")) == ""


def test_input_that_a_flush_gives_back_is_not_counted_as_read():
    Path("lines").write_text("123456789\n" * 1000)
    measure(BYPASS, "flush-all").file("lines").check(STDIO_BYTES_READ=1000)


def test_a_write_that_is_told_not_to_append_has_its_own_offset():
    Path("lines").write_text("123456789\n" * 1000)
    recorded = measure(BYPASS, "no-append", status=None)
    if recorded.returncode == 77:
        pytest.skip("this kernel lacks RWF_NOAPPEND")
    recorded.file("lines").check(POSIX_MAX_BYTE_WRITTEN=24)
