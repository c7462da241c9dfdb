"""The pairs' input. Each function fills a pair's working folder for a given size of work."""

import random
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from commands import PROGRAMS, PYTHON, output_of

Setup = Callable[[Path, int], None]
MEBIBYTE = 1 << 20
SAMPLE_BYTES = 2048


def nothing(folder: Path, size: int) -> None:
    pass


def write_noise(path: Path, length: int) -> None:
    block = random.Random(1).randbytes(MEBIBYTE)
    with path.open("wb") as file:
        for offset in range(0, length, MEBIBYTE):
            file.write(block[: length - offset])


def file_of(each: int = 0, fixed: int = 0, name: str = "input") -> Setup:
    """The file has `each` bytes for each unit of work, and `fixed` more."""
    return lambda folder, size: write_noise(folder / name, each * size + fixed)


def samples(folder: Path, count: int) -> None:
    """The same data set twice: with a file for each sample, and packed into one file."""
    generator = random.Random(1)
    (folder / "samples").mkdir()
    with (folder / "packed").open("wb") as packed:
        for number in range(count):
            sample = generator.randbytes(SAMPLE_BYTES)
            (folder / f"samples/{number}").write_bytes(sample)
            packed.write(sample)


def datasets(folder: Path, size: int) -> None:
    output_of([PYTHON, PROGRAMS / "make_datasets.py"], folder)


def inserts(folder: Path, rows: int) -> None:
    statements = "".join(f"INSERT INTO results VALUES ({row}, 'case {row}');\n" for row in range(rows))
    (folder / "../inserts.sql").write_text("CREATE TABLE results (id, name);\n" + statements)


def database(folder: Path, scans: int) -> None:
    """The table is a little larger than SQLite's default cache of 2 MB, and each query scans it."""
    with closing(sqlite3.connect(folder / "input")) as connection, connection:
        connection.execute("CREATE TABLE documents (topic, body)")
        connection.executemany("INSERT INTO documents VALUES (?, ?)", ((row % 50, "x" * 3000) for row in range(600)))
    queries = "".join(f"SELECT count(*) FROM documents WHERE topic = {scan % 50};\n" for scan in range(scans))
    (folder / "../queries.sql").write_text(queries)


def headers(folder: Path, folders: int) -> None:
    """A source file whose headers are all in the last folder of a long search path."""
    names = [*(f"module{number}" for number in range(folders)), "include"]
    for name in names:
        (folder / name).mkdir()
    (folder / "../search_path").write_text("".join(f"-I{name}\n" for name in names))
    numbers = range(2 * folders)
    for number in numbers:
        (folder / f"include/part{number}.h").write_text(f"int part{number}(void);\n")
    (folder / "main.c").write_text("".join(f"#include <part{number}.h>\n" for number in numbers))
