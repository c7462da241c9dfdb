"""Recordings that released versions wrote must keep opening, whole. Never make the files in data/recordings again."""

from harness import DATA, IOGAUGE, run
from recorded import Recorded


def test_format_version_1():
    """One MPICH rank wrote 10 x 100 bytes at steps of 150, synced, and read the file back.

    It then put 20 x 10 bytes in a stream, sent itself 300 bytes, wrote 2,048 through MPI-IO, and returned 3.
    """
    recorded = Recorded(DATA / "recordings/v1")
    files = recorded.files()
    files["/data/direct"].check(
        POSIX_WRITES=10,
        POSIX_BYTES_WRITTEN=1000,
        POSIX_BYTES_READ=1450,
        POSIX_SEQ_WRITES=9,
        POSIX_STRIDE1_STRIDE=50,
        POSIX_ACCESS1_COUNT=10,
        POSIX_FSYNCS=1,
        POSIX_MODE=0o644,
    )
    files["/data/stream"].check(STDIO_WRITES=20, bytes_written=200)
    files["/data/parallel"].check(MPIIO_COLL_WRITES=1, MPIIO_ACCESS1_ACCESS=2048)
    recorded.totals().check(bytes_written=1000 + 200 + 2048, ending="exit status 3")
    assert {row["function"]: row.number("bytes_sent") for row in recorded.rows("--view", "mpi")} == {
        "MPI_Init": 0,
        "MPI_Sendrecv": 300,
        "MPI_File_open": 0,
        "MPI_File_write_all": 2048,
        "MPI_File_close": 0,
        "MPI_Finalize": 0,
    }


def test_format_version_2():
    """This is a pack, at level log_detailed.

    One MPICH rank wrote 10 x 100 bytes in the state "save", sent itself 300 bytes with tag 7, and returned 3.
    """
    recorded = Recorded(DATA / "recordings/v2")
    recorded.file("/srv/direct").check(POSIX_BYTES_WRITTEN=1000)
    recorded.totals().check(ending="exit status 3")
    recorded.rows("--view", "regions")[0].check(name="save", bytes_written=1000)
    sites = [(site["file"], site["operation"], site["calls"]) for site in recorded.rows("--view", "sites")]
    assert sites.count(("/srv/app", "write", "10")) == 1

    exported = run(IOGAUGE, "export", recorded.path, "--to", "perfetto", "-o", "/dev/stdout").stdout
    for text in ('"offset":900,"bytes":100', '"name":"save"', '"tag":7', '"ph":"f"'):
        assert text in exported


def test_format_version_3():
    """This is a pack, at level log_detailed.

    A forked child put 20 x 10 bytes in a stream. Its parent, an MPICH rank, then made a folder and wrote 10 x 100 bytes
    there in the state "save", mapped and renamed that file, and removed the child's. It wrote 100 integers to an HDF5
    dataset with chunks of 25, sent itself 300 bytes with tag 7, and returned 3.
    """
    recorded = Recorded(DATA / "recordings/v3")
    recorded.totals().check(ending="exit status 3", processes=2)
    recorded.file("/srv/stream").check(STDIO_WRITES=20, bytes_written=200)
    recorded.file("/srv/folder/draft").check(
        writes=10,
        bytes_written=1000,
        bytes_mapped=1000,
        bytes_brought_in=4096,
        mount="/srv",
        final_path="/srv/folder/direct",
    )

    def by(column, view):
        return {row[column]: row for row in recorded.rows("--view", view)}

    by("name", "regions")["save"].check(bytes_written=1000)
    by("dataset", "datasets")["/values"].check(path="/srv/values.h5", writes=1, bytes_written=400, chunk=25)
    by("function", "mpi")["MPI_Sendrecv"].check(bytes_sent=300, bytes_received=300)
    for operation in ("mkdir", "rename", "unlink"):
        by("operation", "operations")[operation].check(calls=1, failures=0)
    assert [row["command"] for row in recorded.rows("--view", "processes")] == ["./app", "./app"]

    exported = run(IOGAUGE, "export", recorded.path, "--to", "perfetto", "-o", "/dev/stdout").stdout
    for text in ('"offset":900,"bytes":100', '"name":"save"', '"tag":7'):
        assert text in exported
