"""Every family of replaced functions that works on descriptors."""

import os
import stat

import pytest
from run_checks import each_build, measure_everything, size_of, write_lines

descriptors = each_build("descriptors")


def test_each_form_of_write_is_one_call_at_its_offset(descriptors):
    measured = descriptors.play("writes")
    files = measured.files()
    for form in ("write", "writev", "pwritev2-here", "SYS_write", "dprintf"):
        files[form].check(bytes_written=300, writes=1, POSIX_MAX_BYTE_WRITTEN=299)
    for form in ("pwrite", "pwritev", "pwritev2", "SYS_pwrite64"):
        files[form].check(bytes_written=300, writes=1, POSIX_MAX_BYTE_WRITTEN=799)
    measured.totals().check(bytes_written=9 * 300, writes=9, reads=0)


def test_each_form_of_read_is_one_call_at_its_offset(descriptors):
    from_start = ("read", "readv", "preadv2-here", "SYS_read")
    positioned = ("pread", "preadv", "preadv2", "SYS_pread64")
    write_lines(100, *from_start, *positioned)
    files = descriptors.play("reads").files()
    for form in from_start:
        files[form].check(bytes_read=300, reads=1, opens=1, POSIX_MAX_BYTE_READ=299)
    for form in positioned:
        files[form].check(bytes_read=300, reads=1, opens=1, POSIX_MAX_BYTE_READ=799)


def test_each_form_of_open_names_its_file_and_passes_its_mode_on(descriptors):
    write_lines(100, "open_2", "openat_2")
    files = descriptors.play("opens").files()
    for form in ("open", "openat", "creat", "SYS_openat"):
        files[form].check(opens=1, bytes_written=10, POSIX_MODE=0o640)
        assert os.stat(form).st_mode & stat.S_IRWXU == 0o600
    for name in ("open_2", "openat_2", "/memfd:scratch", os.readlink("mkstemp"), os.readlink("mkostemps")):
        files[name].check(opens=1, bytes_written=10)


def test_stats_seeks_syncs_and_other_metadata_calls(descriptors):
    measured = descriptors.play("metadata")
    measured.file("file").check(POSIX_STATS=6, POSIX_SEEKS=2, POSIX_FSYNCS=1, POSIX_FDSYNCS=2)
    measured.totals().check(metadata_calls=17, syncs=3)


def test_a_copy_inside_the_kernel_is_a_read_and_a_write(descriptors):
    last_bytes = {"sendfile": (799, 299), "copy_file_range": (299, 799), "splice": (299, 299)}
    write_lines(100, *last_bytes)
    files = descriptors.play("copies").files()
    for form, (last_read, last_written) in last_bytes.items():
        files[form].check(bytes_read=300, reads=1, POSIX_MAX_BYTE_READ=last_read)
        files[f"{form}-to"].check(bytes_written=300, writes=1, POSIX_MAX_BYTE_WRITTEN=last_written)
    files["(pipes)"].check(bytes_read=900, reads=3, bytes_written=900, writes=3)


def test_sockets_and_event_counters(descriptors):
    files = descriptors.play("sockets").files()
    moved = 1 + 2 + 4 + 300 + 600
    files["(sockets)"].check(bytes_read=moved, reads=5, bytes_written=moved, writes=5)
    files["(other descriptors)"].check(bytes_read=8, bytes_written=8)


class TestOffsetsFollowTheOpenFile:
    @pytest.fixture(autouse=True)
    def existing_file(self):
        write_lines(100, "file")

    def test_through_dup(self, descriptors):
        file = descriptors.play("duplicates").file("file")
        file.check(POSIX_DUPS=4, POSIX_CONSEC_WRITES=3, POSIX_MAX_BYTE_WRITTEN=499)

    def test_with_o_append_which_overrules_pwrite(self, descriptors):
        descriptors.play("appends").file("file").check(bytes_written=300, POSIX_MAX_BYTE_WRITTEN=1299)
        assert size_of("file") == 1300

    def test_through_rename(self, descriptors):
        files = descriptors.play("renames").files()
        files["before"].check(bytes_written=200, POSIX_MAX_BYTE_WRITTEN=199, POSIX_RENAME_SOURCES=1)
        files["after"].check(bytes_written=50, POSIX_MAX_BYTE_WRITTEN=249, POSIX_RENAME_TARGETS=1)

    def test_into_a_child_which_starts_its_own_counts(self, descriptors):
        measured = descriptors.play("forks")
        assert [process.number("bytes_written") for process in measured.rows("--per-rank")] == [100, 10]
        measured.file("file").check(bytes_written=110, POSIX_MAX_BYTE_WRITTEN=109)

    def test_back_from_a_child(self, descriptors):
        descriptors.play("resumes_after_child").file("file").check(bytes_written=111, POSIX_MAX_BYTE_WRITTEN=110)


@pytest.mark.parametrize("redirection, last_byte", [(">", 99), (">>", 1099)])
def test_inherited_descriptors_have_their_names_and_positions(descriptors, redirection, last_byte):
    write_lines(100, "input", "log")
    script = f'{{ dd bs=50 skip=1 count=0 status=none; "$0" inherited; }} <input {redirection}log 2>&1'
    files = measure_everything("sh", "-c", script, descriptors.program).files()
    files["input"].check(bytes_read=100, POSIX_MAX_BYTE_READ=149)
    files["log"].check(bytes_written=100, POSIX_CONSEC_WRITES=9, POSIX_MAX_BYTE_WRITTEN=last_byte)


def test_relative_names_follow_chdir_fchdir_openat_and_nftw(descriptors):
    files = descriptors.play("names").files()
    for name, size in {"file": 1, "a/file": 12, "a/b/file": 13, "c/file": 4, "last": 5}.items():
        files[name].check(bytes_written=size)


def test_a_mapped_file_is_listed_with_its_mapped_bytes(descriptors):
    write_lines(100, "file")
    measured = descriptors.play("maps")
    measured.file("file").check(bytes_mapped=1000, POSIX_MMAPS=1, bytes_read=0, unseen="mmap")
    measured.totals().check(bytes_mapped=1000)
    assert "in no count of bytes read" in measured.text()
