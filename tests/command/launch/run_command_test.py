"""`iogauge run` as a command: its options, its errors, and standing in for the program."""

import os
import signal
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, LIBRARY, run
from recorded import Recorded, bytes_on_disk, measure, recording_in
from running import Running, eventually

# This writes 1,000 bytes to "file" in ten calls.
WORK = [BUILD / "tests/library/run/jobs", "work"]


def check_one_message(arguments, status, *parts, **options):
    done = run(IOGAUGE, *arguments, status=status, **options)
    assert done.stdout == ""
    assert done.stderr.startswith("iogauge: ")
    assert done.stderr.count("\n") == 1
    for part in parts:
        assert part in done.stderr


def test_the_summary_goes_to_standard_error_and_report_prints_it_again():
    done = run(IOGAUGE, "run", "-o", "out", "--", "sh", "-c", "echo four > file; echo said")
    assert done.stdout == "said\n"
    assert done.stderr == Recorded("out").text() + "more: iogauge report out --view files\n"
    for part in ("reads", "writes", "metadata", "unseen bytes", os.path.abspath("file")):
        assert part in done.stderr


def test_without_an_output_the_recording_gets_a_new_directory_of_under_64_kib():
    run(IOGAUGE, "run", "-q", "--", "md5sum", "/etc/passwd")
    (made,) = os.listdir()
    assert made.startswith("iogauge-md5sum-")
    assert bytes_on_disk(made) < 64 * 1024
    Recorded(made).file("/etc/passwd").check(bytes_read=os.path.getsize("/etc/passwd"))


@pytest.mark.parametrize("separator", [[], ["--"]], ids=["bare", "separated"])
def test_the_commands_words_and_input_reach_it_untouched(separator):
    command = ["sh", "-c", """cat; printf '[%s]' "$@" """, "sh", "-o", "", "--", "a b", "--help"]
    done = run(IOGAUGE, "run", "-q", "-o", "out", *separator, *command, input="input")
    assert done.stdout == "input[-o][][--][a b][--help]"


def test_the_exit_status_is_the_commands():
    for status in (0, 1, 127, 255):
        measure("sh", "-c", f"exit {status}", status=status)
    measure("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)


@pytest.mark.parametrize("handled", [False, True])
@pytest.mark.parametrize("name", ["HUP", "INT", "TERM", "USR1"])
def test_signals_are_passed_on(name, handled):
    number = signal.Signals[f"SIG{name}"]
    trap = f"trap 'exit 42' {name}; " if handled else ""
    # Unlike a shell's read, its wait cannot miss a signal that comes just before.
    with Running(*recording_in("out"), "sh", "-c", trap + "exec 3<&0; cat <&3 & echo ready; wait") as job:
        job.await_output("ready")
        os.kill(job.pid, number)
        assert eventually(lambda: Recorded("out").totals()["ending"] != "still running")
        assert job.finish().returncode == (42 if handled else -number)


@pytest.mark.parametrize(
    "probe",
    [["grep", "-E", "^Sig(Blk|Ign|Cgt)|^Threads", "/proc/self/status"], ["ls", "/proc/self/fd"]],
    ids=["signals", "descriptors"],
)
def test_the_command_inherits_the_same_settings(probe):
    ignoring = ["sh", "-c", """trap '' HUP PIPE; exec "$@" 7</dev/null""", "sh"]
    assert run(*ignoring, IOGAUGE, "run", "-q", "--", *probe).stdout == run(*ignoring, *probe).stdout


def test_the_level_none_counts_nothing_and_says_so():
    measured = measure(*WORK, options=["--level", "none"])
    assert os.path.getsize("file") == 1000
    measured.totals().check(writes="")
    assert "no call was counted" in measured.text()


@pytest.mark.parametrize(
    "setting",
    [{"options": ["--level", "count"]}, {"variables": {"IOGAUGE_LEVEL": "count"}}],
    ids=["option", "variable"],
)
def test_the_level_count_keeps_patterns_but_no_times(setting):
    measure(*WORK, **setting).file("file").check(bytes_written=1000, writes=10, POSIX_CONSEC_WRITES=9, seconds="")


def test_the_default_level_keeps_times():
    measured = measure(*WORK)
    assert 0 < float(measured.file("file")["seconds"]) <= float(measured.totals()["elapsed_seconds"])


def test_plain_preloading_records_where_the_variable_pointed_at_the_start():
    os.mkdir("below")
    run("sh", "-c", 'cd below && "$@"', "sh", *WORK, variables={"LD_PRELOAD": LIBRARY, "IOGAUGE_OUTPUT": "out"})
    assert not os.path.exists("below/out")
    Recorded("out").file("below/file").check(bytes_written=1000)


def test_an_existing_recording_is_refused_and_left_as_it_is():
    run(*recording_in("out"), *WORK)
    before = Recorded("out").text()
    check_one_message(["run", "-q", "-o", "out", "--", "echo", "ran"], 1, "'out' already holds a recording", "-o")
    assert Recorded("out").text() == before


@pytest.mark.parametrize(
    "command, status, reason",
    [
        ("no-such-command", 127, "command not found"),
        ("./missing", 127, "No such file or directory"),
        ("/etc/passwd", 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_start_gets_a_shells_status_and_leaves_nothing_behind(command, status, reason):
    check_one_message(["run", "--", command], status, f"'{command}'", reason, variables={"PATH": "/usr/bin"})
    assert os.listdir() == []


def test_an_unusable_directory_is_refused_before_the_program_starts():
    Path("file").touch()
    for place, parts in {
        "missing/out": ["'missing/out'", "No such file or directory", "create 'missing'"],
        "file": ["'file'", "Not a directory", "-o"],
        # Not even root can write there.
        "/proc": ["cannot record in '/proc'", "-o"],
    }.items():
        check_one_message(["run", "-o", place, "--", "echo", "ran"], 1, *parts)


def test_bad_options_are_named():
    for words, parts in {
        "--stacks 8 -- echo ran": ["--stacks=8"],
        "--bogus -- echo ran": ["--bogus", "--help"],
        "--level loud -- echo ran": ["loud", "count"],
        "--max-files many -- echo ran": ["--max-files", "many"],
        "--max-files -1 -- echo ran": ["--max-files"],
        "": ["a command to run"],
        "--": ["a command to run"],
    }.items():
        check_one_message(["run", *words.split()], 2, *parts)
    assert os.listdir() == []


def test_events_are_listed_by_name_and_an_unknown_name_is_an_error():
    everything = run(IOGAUGE, "events").stdout
    assert "iogauge:::READ_BYTES" in everything
    assert "iogauge:::STDIO_OPENS" in everything
    chosen = run(IOGAUGE, "events", "seq_reads").stdout
    assert "POSIX_SEQ_READS" in chosen
    assert "READ_BYTES" not in chosen
    check_one_message(["events", "NO_SUCH_EVENT"], 1, "unknown event 'NO_SUCH_EVENT'")
