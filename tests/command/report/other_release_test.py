"""Recordings of a release whose tables differ from ours. They follow docs/internals/recording-format.md."""

import json
import struct
import zlib
from pathlib import Path

from harness import IOGAUGE, run
from recorded import Recorded, measure

# It has a layer, a field and an MPI function that we lack, lacks many of ours, and has all in another order.
SCHEMA = b"""type Flow sparkles bytes calls
type Totals direct:Flow*2
type ThreadRecord totals:Totals tid
type Writes sizes*10 sparkles
    bytes
type Tape rewinds
a line of a new sort
record thread 2 ThreadRecord
record tape 64 Tape
record write_transfers 90 Writes
record sizes 66 values
mpi_functions MPI_Teleport MPI_Barrier MPI_Send
"""
THREAD, NAME, MPI_PROCESS, MPI_CALLS, TRACE, OBJECT, SCHEMA_TEXT, NEW_KIND = 2, 3, 15, 17, 22, 30, 31, 50
TAPE, WRITES, SIZES = 64, 90, 66
ENTER, LEAVE = 3, 4
SCHEMA_OFFSET = 504


def words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def record(kind: int, subject: int, payload: bytes) -> bytes:
    payload += bytes(-len(payload) % 8)
    return words(len(payload) // 8 | kind << 13 | subject << 36) + payload


def mpi_event(kind: int, function: int, time: int) -> bytes:
    return words(kind | 2 << 6 | 1 << 10 | function << 16, time)


def write_process(name: str, pid: int, holds_schema: bool) -> None:
    """The process writes 3 x 100 bytes to /data/PID, and sends 2 x 20 bytes."""
    records = [
        record(THREAD, 0, words(9, 0, 0, 9, 300, 3, pid)),
        record(SCHEMA_TEXT, 0, SCHEMA) if holds_schema else b"",
        record(NEW_KIND, 1, words(7, 7)),
        record(NAME, 1, words(1 << 32) + f"/data/{pid}\0".encode()),
        record(TAPE, 1, words(5)),
        record(WRITES, 1, words(3, *[0] * 9, 999, 300)),
        record(SIZES, 1, words(101, 3)),
        record(OBJECT, 2, words(1) + b"/grid\0"),
        record(WRITES, 2, words(1, *[0] * 9, 0, 64)),
        record(MPI_PROCESS, 0, words(1, 0, 1)),
        record(MPI_CALLS, 0, words(8, 1, 0, 0)),
        record(MPI_CALLS, 2, words(2, 1, 0, 40)),
        record(TRACE, 0, mpi_event(ENTER, 1, 2000) + mpi_event(LEAVE, 1, 3000)),
    ]
    size = 640 + sum(map(len, records))
    header = bytearray(640)
    replacement, log, no_rank, exited = 1, 3, -1, 1
    fields = (3, replacement, size, size, log, pid, 1, no_rank, 1000, 10**18, 10**9, 1.0, 9000, exited)
    struct.pack_into("<8sIIQQIiiiQqqdQI", header, 0, b"IOGAUGE\n", *fields)
    struct.pack_into("<72s256s", header, 152, b"node", b"solver")
    struct.pack_into("<II", header, SCHEMA_OFFSET, zlib.crc32(SCHEMA), holds_schema)
    Path("job").mkdir(exist_ok=True)
    Path("job", name).write_bytes(header + b"".join(records))


def test_fields_are_matched_by_name_and_unknown_records_are_skipped() -> None:
    write_process("a.iog", 10, holds_schema=True)
    job = Recorded("job")
    assert list(job.files()) == ["/data/10"]
    job.file("/data/10").check(POSIX_BYTES_WRITTEN=300, POSIX_WRITES=3, POSIX_ACCESS1_ACCESS=100, POSIX_BYTES_READ=0)
    job.totals().check(bytes_written=300, writes=3, bytes_read=0)


def test_mpi_functions_are_matched_by_name() -> None:
    write_process("a.iog", 10, holds_schema=True)
    (row,) = Recorded("job").rows("--view", "mpi")
    row.check(function="MPI_Send", calls=2, bytes_sent=40)
    run(IOGAUGE, "export", "job", "--to", "perfetto", "-o", "trace.json")
    names = {event.get("name", "") for event in json.loads(Path("trace.json").read_text())["traceEvents"]}
    assert {name for name in names if name.startswith("MPI_")} == {"MPI_Barrier"}


def test_the_schema_is_found_in_another_file_of_the_recording() -> None:
    write_process("a.iog", 10, holds_schema=False)
    write_process("b.iog", 11, holds_schema=True)
    Recorded("job").file("/data/10").check(POSIX_BYTES_WRITTEN=300)
    Recorded("job/a.iog").totals().check(bytes_written=300)


def test_a_recording_whose_schema_is_damaged_is_refused_with_the_reason() -> None:
    write_process("a.iog", 10, holds_schema=True)
    file = Path("job/a.iog")
    file.write_bytes(file.read_bytes().replace(b"bytes calls", b"calls bytes"))
    assert "describes its records is missing or damaged" in run(IOGAUGE, "report", "job", status=1).stderr


def test_a_job_of_many_processes_stores_its_schema_once() -> None:
    job = measure("sh", "-c", "for round in 1 2 3 4 5; do /bin/echo >>out; done")
    assert sum(file.read_bytes().count(b"mpi_functions MPI_") for file in job.path.iterdir()) == 1
