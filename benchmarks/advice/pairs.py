"""The pairs: a slow program, and the twin that a user would make of it after reading the advice."""

from dataclasses import dataclass

import inputs
from inputs import MEBIBYTE, file_of


@dataclass(frozen=True)
class Pair:
    """In a command, SIZE stands for the size of the work, and PROGRAMS for the folder of that name.

    The working folder is the one that is made slow. Its parent is always on the local disk.
    """

    name: str
    kind: str  # This finding must come first for the slow program, and be absent from the twin.
    local_size: int
    slow_size: int
    slow: str = "slow SIZE"
    mended: str = "mended SIZE"
    source: str = ""  # If a file of programs/ is named, the two commands are its arguments.
    setup: inputs.Setup = inputs.nothing
    result: str = ""  # Both programs must print the same, and so must this shell command after each.
    ranks: int = 0
    is_input_used_up: bool = False


SAME_OUTPUT = "cksum <output"
LAMMPS = "lmp -screen none -log none -in PROGRAMS/gas.lammps -var steps SIZE"
AWK = """mawk 'BEGIN { for (step = 0; step < SIZE; step++) { print "step", step >>"output"; %s } }'"""

# These are packaged programs, or the usual ways to call a packaged library or to load a data set.
REAL = [
    Pair(
        "sqlite3, a commit for each row",
        "frequent_syncs",
        local_size=600,
        slow_size=30,
        slow="sqlite3 output '.read ../inserts.sql'",
        mended="sqlite3 output BEGIN '.read ../inserts.sql' COMMIT",
        setup=inputs.inserts,
        result="sqlite3 output .dump",
    ),
    Pair(
        "sqlite3, too small a cache",
        "rereading",
        local_size=1500,
        slow_size=3,
        slow="sqlite3 input '.read ../queries.sql'",
        mended="sqlite3 input 'PRAGMA cache_size = -65536' '.read ../queries.sql'",
        setup=inputs.database,
    ),
    Pair(
        "dd, writes of 128 bytes",
        "small_writes",
        local_size=600_000,
        slow_size=800,
        slow="dd if=../input of=output ibs=1M obs=128",
        mended="dd if=../input of=output bs=1M",
        setup=file_of(each=128, name="../input"),
        result=SAME_OUTPUT,
    ),
    Pair(
        "dd, reads of 64 bytes",
        "small_reads",
        local_size=2_000_000,
        slow_size=800,
        slow="dd if=input of=/dev/null ibs=64 obs=1M",
        mended="dd if=input of=/dev/null bs=1M",
        setup=file_of(each=64),
    ),
    Pair(
        "dd, synchronous writes",
        "frequent_syncs",
        local_size=3000,
        slow_size=300,
        slow="dd if=../input of=output bs=16K oflag=dsync",
        mended="dd if=../input of=output bs=1M conv=fdatasync",
        setup=file_of(each=16384, name="../input"),
        result=SAME_OUTPUT,
    ),
    Pair(
        "tar, records of 512 bytes",
        "small_writes",
        local_size=500_000,
        slow_size=800,
        slow="tar -b 1 -cf output -C .. input",
        mended="tar -b 2048 -cf output -C .. input",
        setup=file_of(each=512, name="../input"),
        result="tar -xOf output | cksum",
    ),
    Pair(
        "tar, a file for each sample",
        "many_small_files",
        local_size=50_000,
        slow_size=100,
        slow="tar -b 2048 -cf output samples",
        mended="tar -b 2048 -cf output packed",
        setup=inputs.samples,
        result="tar -xOf output | wc -c",
    ),
    Pair(
        "rm, a file for each sample",
        "slow_removal",
        local_size=8000,
        slow_size=250,
        slow="rm -r samples",
        mended="rm packed",
        setup=inputs.samples,
        is_input_used_up=True,
    ),
    Pair(
        "awk, a close after each line",
        "metadata_storm",
        local_size=150_000,
        slow_size=200,
        slow=AWK % 'close("output")',
        mended=AWK % "",
        result=SAME_OUTPUT,
    ),
    Pair(
        "awk, a flush after each line",
        "small_writes",
        local_size=600_000,
        slow_size=800,
        slow=AWK % 'fflush("output")',
        mended=AWK % "",
        result=SAME_OUTPUT,
    ),
    Pair(
        "gcc, a long search path",
        "failed_lookups",
        local_size=280,
        slow_size=14,
        slow="gcc -nostdinc -E -P @../search_path main.c",
        mended="gcc -nostdinc -E -P -Iinclude main.c",
        setup=inputs.headers,
    ),
    Pair(
        "LAMMPS, a file for each snapshot",
        "many_small_files",
        local_size=20_000,
        slow_size=200,
        slow=f"{LAMMPS} -var file output.* -var flush no",
        mended=f"{LAMMPS} -var file output.all -var flush no",
        result="find . -name 'output.*' -exec cat {} + | sort | cksum",
    ),
    Pair(
        "LAMMPS, a flush after each snapshot",
        "small_writes",
        local_size=300_000,
        slow_size=800,
        slow=f"{LAMMPS} -var file output.bin -var flush yes",
        mended=f"{LAMMPS} -var file output.bin -var flush no",
        result="cksum <output.bin",
    ),
    Pair("Python, a loader of samples", "many_small_files", 50_000, 120, source="loader.py", setup=inputs.samples),
]


def writer(name: str, kind: str, local_size: int, slow_size: int, source: str, ranks: int = 0) -> Pair:
    return Pair(name, kind, local_size, slow_size, source=source, result=SAME_OUTPUT, ranks=ranks)


REAL += [
    writer("HDF5, independent transfers", "independent_mpiio", 350_000, 400, "hdf5_independent.c", ranks=2),
    writer("HDF5, a call for each row", "small_collectives", 35_000, 400, "hdf5_rows.c", ranks=2),
    writer("PnetCDF, independent mode", "independent_mpiio", 350_000, 400, "pnetcdf_independent.c", ranks=2),
    writer("PnetCDF, a call for each row", "small_collectives", 100_000, 400, "pnetcdf_rows.c", ranks=2),
]


def reader(name: str, kind: str, local_size: int, slow_size: int, source: str, stored: str = "") -> Pair:
    commands = (f"{mode} SIZE {stored}" for mode in ("slow", "mended"))
    return Pair(name, kind, local_size, slow_size, next(commands), next(commands), source, inputs.datasets)


REAL += [
    reader("h5py, series across chunks", "chunk_mismatch", 10, 3, "places.py"),
    reader("h5py, too small a chunk cache", "small_chunk_cache", 100, 100, "rows.py"),
    reader("h5py, a call for each value", "small_dataset_calls", 200_000, 200_000, "values.py"),
    reader("h5py, tiny chunks", "small_chunks", 2_000_000, 12_000, "field.py", "tiny"),
    reader("h5py, a compressed field", "compression", 40_000_000, 40_000_000, "field.py", "packed"),
]

SMALL = [
    Pair("C, lookups in a table", "random_access", 1_500_000, 800, source="lookups.c", setup=file_of(each=64)),
    Pair("C, a column of a matrix", "strided_access", 1_500_000, 800, source="column.c", setup=file_of(each=128)),
    Pair("C, a mesh in each step", "rereading", 5000, 80, source="mesh.c", setup=file_of(fixed=4 * MEBIBYTE)),
    Pair("C, polling for commands", "empty_reads", 3_000_000, 800, source="steering.c"),
    writer("C, a lock held through each task", "lock_waits", 6, 6, "shared_log.c"),
    writer("C++, std::endl", "small_writes", 600_000, 800, "endl.cpp"),
    writer("Fortran, an open for each record", "metadata_storm", 80_000, 120, "history.f90"),
    writer("Fortran, a flush after each record", "small_writes", 600_000, 800, "records.f90"),
    Pair("Rust, no BufReader", "small_reads", 2_500_000, 800, source="samples.rs", setup=file_of(each=8)),
    writer("Java, no BufferedOutputStream", "small_writes", 500_000, 800, "Series.java"),
    writer("Python, a sync after each entry", "frequent_syncs", 3000, 300, "journal.py"),
    Pair("Python, a search in each step", "failed_lookups", 20_000, 16, source="plugins.py", setup=file_of(fixed=100)),
    Pair("Python, a stat in each step", "metadata_storm", 500_000, 400, source="watcher.py", setup=file_of(fixed=100)),
    writer("MPI, a write for each cell", "independent_mpiio", 400_000, 400, "mpi_cells.c", ranks=2),
    writer("MPI, a collective call for each row", "small_collectives", 80_000, 400, "mpi_rows.c", ranks=2),
    writer("MPI, a view in each step", "repeated_views", 100_000, 100_000, "mpi_views.c", ranks=2),
    Pair("MPI, tasks in blocks", "load_imbalance", 30, 30, source="mpi_tasks.c", ranks=2),
]

PAIRS = REAL + SMALL
