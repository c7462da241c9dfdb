"""What a program shares with its own threads, its descriptors' duplicates, its process group and its terminal."""

import os
import signal
import stat
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, run
from recorded import Recorded, measure, recording_in
from run_checks import size_of, workload, write_lines
from running import Running, eventually, text_of


def test_a_stream_that_becomes_line_buffered_is_flushed_at_each_line():
    assert measure(*workload("sharing", "becomes_line_buffered")).stdout == "one\ntwo\nthree\n"


def test_threads_that_reuse_each_others_descriptor_numbers_keep_their_own_bytes():
    files = measure(*workload("sharing", "reopens_in_threads")).files()
    for thread in range(8):
        files[str(thread)].check(STDIO_BYTES_WRITTEN=100_000, bytes_written=100_000)


def test_standard_output_and_error_share_a_position_whichever_is_used_first():
    measured = measure("sh", "-c", '"$@" >log 2>&1', "sh", *workload("sharing", "alternates_streams"))
    measured.file("log").check(STDIO_BYTES_WRITTEN=2000, STDIO_MAX_BYTE_WRITTEN=1999)


def test_a_write_into_a_buffer_that_has_read_ahead_has_its_own_offset():
    write_lines(400, "file")
    file = measure(*workload("sharing", "updates_in_place")).file("file")
    file.check(STDIO_MAX_BYTE_READ=29, STDIO_MAX_BYTE_WRITTEN=109)


def test_the_recording_grows_without_a_descriptor_that_the_program_could_take():
    assert measure(*workload("sharing", "takes_the_free_descriptor")).totals().number("metadata_calls") > 40_000
    assert size_of("own") == 0


def test_a_programs_umask_does_not_lock_its_recording_away():
    recording = measure("sh", "-c", "umask 777; cat /dev/null; :").path
    assert {stat.S_IMODE(file.stat().st_mode) for file in recording.iterdir()} == {0o600}


def test_an_inherited_pipe_has_a_name_only_if_the_file_system_gave_it_one():
    script = "mkfifo named; printf 12345 | dd bs=5 status=none >named & dd bs=5 status=none <named >/dev/null; wait"
    files = measure("sh", "-c", script).files()
    files["named"].check(bytes_read=5, bytes_written=5)
    files["(pipes)"].check(bytes_read=5, bytes_written=5)
    files["/dev/null"].check(bytes_written=5)


def test_the_unseen_bytes_are_known_once_a_child_that_outlives_the_command_has_ended():
    job = measure("sh", "-c", "mkfifo go; (read line <go; echo late >late) & env -i /bin/cp /bin/sh copy")
    job.totals().check(unseen_bytes_written="")
    Path("go").write_text("now\n")
    assert eventually(lambda: text_of("late") == "late\n" and "still running" not in job.text())
    job.totals().check(unseen_bytes_written=Path("copy").stat().st_size)


def test_a_program_does_not_meet_a_recording_that_has_no_name_in_its_working_directory():
    Path("only").touch()
    assert run(IOGAUGE, "run", "-q", "--", "ls", "-A").stdout == "only\n"
    assert len(os.listdir()) == 2


def test_a_pipe_closes_when_the_program_closes_it():
    script = """"$0" run -q -o recording -- sh -c 'exec >&-; read line' | (cat; echo closed)"""
    with Running("sh", "-c", script, IOGAUGE) as job:
        job.await_output("closed")


def test_the_id_of_iogauge_run_stands_for_its_command():
    with Running(*recording_in("outer"), "sh", "-c", "echo ready; while :; do echo >>log; done") as job:
        job.await_output("ready")

        def sees_writes():
            event = f"iogauge:::WRITE_BYTES:window=50:pid={job.pid}"
            sample = run(BUILD / "component/papi_command_line", event, status=None).stdout
            return " bytes" in sample and "\t0 bytes" not in sample

        assert eventually(sees_writes)
        run(IOGAUGE, "attach", str(job.pid), "-o", "inner", "--duration", "0.01")
        assert "iogauge: sh -c echo ready" in Recorded("inner").text()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_signal_arrives_once_whether_it_is_sent_to_the_command_or_to_its_group(kill):
    with Running(*recording_in("recording"), *workload("sharing", "counts_signals")) as job:
        job.await_output("ready")
        for _ in range(5):
            kill(job.pid, signal.SIGRTMIN)
        os.kill(job.pid, signal.SIGRTMIN + 1)
        assert job.finish().stdout == "ready\n5\n"


def test_a_program_that_stops_itself_gives_the_terminal_back_to_the_shell():
    stopping = f"{IOGAUGE} run -q -o recording -- sh -c 'kill -TSTP $$; echo resumed'"
    Path("job.sh").write_text(f"set -m\n{stopping}\necho prompt\nfg\n")
    # script(1) gives the shell a terminal.
    with Running("script", "-qec", "bash job.sh", "/dev/null") as shell:
        shell.await_output("\nresumed")
        assert shell.stdout.index("prompt") < shell.stdout.index("\nresumed")
