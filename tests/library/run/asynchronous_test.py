"""POSIX aio and libaio."""

from run_checks import each_build, size_of, write_lines

asynchronous = each_build("asynchronous")


def test_posix_aio_counts_the_completed_bytes_of_whole_short_and_failed_requests(asynchronous):
    write_lines(100, "file")
    file = asynchronous.play("posix_aio").file("file")
    file.check(bytes_written=4096, writes=1, POSIX_MAX_BYTE_WRITTEN=5095, bytes_read=1000, reads=1, POSIX_FSYNCS=1)


def test_posix_aio_counts_lists_for_each_file(asynchronous):
    files = asynchronous.play("posix_aio_lists").files()
    files["first"].check(bytes_written=8192, writes=2, bytes_read=8192, reads=2)
    files["second"].check(bytes_written=4096, writes=1, bytes_read=4096, reads=1)


def test_o_append_overrules_a_requests_offset(asynchronous):
    write_lines(100, "file")
    asynchronous.play("posix_aio_appends").file("file").check(bytes_written=4096, POSIX_MAX_BYTE_WRITTEN=5095)
    assert size_of("file") == 5096


def test_libaio_counts_completed_bytes_for_each_file_even_one_that_is_closed_by_then(asynchronous):
    measured = asynchronous.play("libaio")
    files = measured.files()
    files["first"].check(bytes_written=4096, POSIX_MAX_BYTE_WRITTEN=5095, bytes_read=1000)
    files["second"].check(bytes_written=300, writes=1)
    measured.totals().check(writes=2, reads=1)
