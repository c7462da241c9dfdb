"""Real programs: each file's bytes are the known truth, and the program behaves as it does alone."""

from pathlib import Path

import pytest
from harness import run
from recorded import measure
from run_checks import check_nothing_unseen, size_of, workload, write_lines
from running import text_of

INPUT_SIZE = 300_000
MEBIBYTE = 1 << 20
FILTERS = {
    "cat": ["sh", "-c", "cat input > output"],
    "pipeline": ["sh", "-c", "cat < input | cat > output"],
    "tar": ["tar", "--mtime=@0", "-cf", "output", "input"],
    "md5sum": ["sh", "-c", "md5sum input > output"],
    "sort": ["sh", "-c", "sort input > output"],
    "sort-o": ["sort", "-o", "output", "input"],
    "sed": ["sh", "-c", "sed s/5/five/ input > output"],
    "gzip": ["sh", "-c", "gzip -nc input > output"],
    "python": ["python3", "-c", "open('output', 'w').write(open('input').read().upper())"],
    "shutil": ["python3", "-c", "import shutil; shutil.copyfile('input', 'output')"],
}


def compare_with_unmeasured(*command, status=0):
    """The command may read "input" and write "output". Returns the rows of its files."""
    write_lines(INPUT_SIZE // 10, "input")
    alone = run(*command, status=status)
    output = text_of("output")
    Path("output").unlink(missing_ok=True)

    measured = measure(*command, status=status)
    assert (measured.stdout, measured.stderr) == (alone.stdout, alone.stderr)
    assert text_of("output") == output
    check_nothing_unseen(measured)
    return measured.files()


def check_filter(*command):
    files = compare_with_unmeasured(*command)
    assert size_of("output") > 0
    files["input"].check(bytes_read=INPUT_SIZE, bytes_written=0)
    files["output"].check(bytes_read=0, bytes_written=size_of("output"))


def test_cp():
    # A clone moves no bytes.
    write_lines(1, "original")
    can_clone = run("cp", "--reflink=always", "original", "clone", status=None).returncode == 0
    check_filter("cp", "--reflink=never" if can_clone else "--reflink=auto", "input", "output")


@pytest.mark.parametrize("tool", FILTERS)
def test_common_tools_read_their_whole_input_and_write_their_whole_output(tool):
    check_filter(*FILTERS[tool])


def test_dd_makes_a_call_for_each_block():
    files = compare_with_unmeasured("dd", "if=input", "of=output", "bs=1000", "status=none")
    files["input"].check(bytes_read=INPUT_SIZE, reads=301, opens=1)
    files["output"].check(bytes_written=INPUT_SIZE, writes=300, POSIX_CONSEC_WRITES=299)


def test_a_program_that_fails_keeps_its_message_and_status():
    compare_with_unmeasured("md5sum", "input", "missing", status=1)["input"].check(bytes_read=INPUT_SIZE)


def test_a_fortran_programs_formatted_and_unformatted_files():
    files = compare_with_unmeasured(*workload("records"))
    files["input"].check(bytes_read=INPUT_SIZE)
    files["output"].check(bytes_written=INPUT_SIZE)
    # A record has its length at both ends.
    files["binary"].check(POSIX_MAX_BYTE_WRITTEN=4 + 8000 + 4 - 1)


def test_an_fstream_is_one_file_though_it_is_opened_as_a_stream_and_used_as_a_descriptor():
    files = compare_with_unmeasured(*workload("file_streams"))
    files["output"].check(bytes_written=MEBIBYTE, bytes_read=MEBIBYTE, opens=2)


@pytest.mark.parametrize("engine", ["psync", "posixaio", "libaio"])
def test_fios_engines_move_their_known_bytes(engine):
    Path("data").write_text("x" * MEBIBYTE)
    common = f"--minimal --filename=data --size=1m --bs=4k --iodepth=4 --ioengine={engine}"
    measured = measure("fio", *common.split(), "--name=out", "--rw=write", "--name=in", "--rw=randread")
    measured.file("data").check(bytes_written=MEBIBYTE, writes=256, bytes_read=MEBIBYTE, reads=256)
    # fio itself reports no error, and 1,024 KiB read.
    assert ";in;0;0;1024;" in measured.stdout
