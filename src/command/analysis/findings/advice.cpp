#include "command/analysis/findings/advice.hpp"

namespace iogauge::analysis {
namespace {

// A program that already fills a buffer needs a larger one, and must not be told to buffer.
enum class Need : uint8_t {
    buffer_reads,
    larger_reads,
    buffer_writes,
    stop_flushing,
    larger_writes,
    order,
    whole_blocks,
    read_once,
    keep_files_in_memory,
    stop_polling,
    stop_sieving,
    batch_syncs,
    drop_sync_flag,
    be_collective,
    larger_collectives,
    one_view,
    pack_files,
    keep_open,
    walk_less,
    stat_less,
    import_less,
    search_less,
    remove_less,
    lock_less,
    find_blocker,
    open_other_end,
};
using enum Need;

struct Tip {
    Need need;
    std::string_view audience; // a library, a tool, a language, or one of the three below
    std::string_view text;
};

constexpr std::string_view anyone;
constexpr std::string_view packaged = "a packaged program";
constexpr std::string_view stdio = "stdio";
// This is added for a job of several ranks. Advice about MPI-IO is added only if they share the file.
constexpr std::string_view ranks = "ranks";

constexpr std::string_view packaged_reads =
    "See whether the program has an option for its block or buffer size. Otherwise copy the file to a local disk "
    "first, or feed it through a pipe from `dd bs=1M`.";
constexpr std::string_view packaged_writes =
    "See whether the program has an option for its block or buffer size, or for flushing. Otherwise let it write to a "
    "local disk and copy the result, or pipe its output through `dd bs=1M iflag=fullblock`.";
constexpr std::string_view dd_blocks = "Give dd larger blocks, with `bs=1M`.";
constexpr std::string_view tar_blocks = "Give tar larger records, with `--blocking-factor=2048`.";
constexpr std::string_view hdf5_reads =
    "Read larger selections with each H5Dread. If the dataset is chunked, give it larger chunks that follow the order "
    "of reading, and a chunk cache that holds them (H5Pset_chunk_cache).";
constexpr std::string_view hdf5_writes =
    "Write larger selections with each H5Dwrite, use larger chunks, and do not call H5Fflush after each step.";
constexpr std::string_view netcdf_reads =
    "Read larger slabs of each variable at a time, along its last dimensions. If it is chunked, give it chunks that "
    "follow the order of reading (`nccopy -c`).";
constexpr std::string_view netcdf_writes =
    "Write larger slabs of each variable at a time, use larger chunks, and turn off filling (nc_set_fill). Do not call "
    "nc_sync after each step.";
constexpr std::string_view sqlite_pages =
    "Give SQLite a larger cache (`PRAGMA cache_size`) and larger pages (`PRAGMA page_size=65536`, then VACUUM), and "
    "add an index for queries that scan a table.";
constexpr std::string_view sqlite_commits =
    "Put many statements into one transaction, between BEGIN and COMMIT. `PRAGMA journal_mode=WAL` makes the remaining "
    "commits cheaper on a local disk.";
constexpr std::string_view lammps_dumps =
    "Dump and print less often, and set `dump_modify ID flush no` and `thermo_modify flush no`.";
constexpr std::string_view larger_stream = "Give the stream a buffer of 1 MiB with setvbuf, right after it is opened.";
constexpr std::string_view larger_filebuf =
    "Give the stream a buffer of 1 MiB with rdbuf()->pubsetbuf, before it is opened.";
constexpr std::string_view larger_unit =
    "Move whole arrays in one statement, and give the units a larger buffer. With gfortran, set "
    "GFORTRAN_FORMATTED_BUFFER_SIZE and GFORTRAN_UNFORMATTED_BUFFER_SIZE to 1048576.";
constexpr std::string_view larger_python = "Open the file with `buffering=1 << 20`, or move more in each call.";

constexpr Tip tips[] = {
    {buffer_reads, anyone, "Read 1 MiB or more at a time, and take the pieces from memory."},
    {buffer_reads, "C", "Read 1 MiB or more at a time and take the pieces from memory, or use fread, which buffers."},
    {buffer_reads, stdio, larger_stream},
    {buffer_reads, "C++",
     "Read 1 MiB or more at a time and take the pieces from memory, or use a std::ifstream with its buffer."},
    {buffer_reads, "Fortran",
     "Read whole arrays in one statement, from a file with access='stream', and leave the unit's buffer on."},
    {buffer_reads, "Python",
     "Open the file with `buffering=1 << 20` and use its `read`, in place of `buffering=0` or `os.read`."},
    {buffer_reads, "Go", "Read through `bufio.NewReaderSize(file, 1<<20)`."},
    {buffer_reads, "Rust", "Read through `BufReader::with_capacity(1 << 20, file)`."},
    {buffer_reads, "Java", "Read through `new BufferedInputStream(stream, 1 << 20)`."},
    {buffer_reads, "shell", "Let a program such as awk read the file, in place of a loop over `read`."},
    {buffer_reads, packaged, packaged_reads},
    {buffer_reads, "dd", dd_blocks},
    {buffer_reads, "tar", tar_blocks},
    {buffer_reads, "HDF5", hdf5_reads},
    {buffer_reads, "NetCDF", netcdf_reads},
    {buffer_reads, "SQLite", sqlite_pages},
    {buffer_reads, ranks, "The ranks share the file, so they could read it together with MPI_File_read_all."},

    {larger_reads, anyone, "Read 1 MiB or more at a time."},
    {larger_reads, stdio, larger_stream},
    {larger_reads, "C++", larger_filebuf},
    {larger_reads, "Fortran", larger_unit},
    {larger_reads, "Python", larger_python},
    {larger_reads, "Go", "Give the reader a larger buffer, with `bufio.NewReaderSize(file, 1<<20)`."},
    {larger_reads, "Rust", "Give the reader a larger buffer, with `BufReader::with_capacity(1 << 20, file)`."},
    {larger_reads, "Java", "Give the stream a larger buffer, with `new BufferedInputStream(stream, 1 << 20)`."},
    {larger_reads, packaged, packaged_reads},
    {larger_reads, "dd", dd_blocks},
    {larger_reads, "tar", tar_blocks},
    {larger_reads, "HDF5", hdf5_reads},
    {larger_reads, "NetCDF", netcdf_reads},
    {larger_reads, "SQLite", sqlite_pages},
    {larger_reads, ranks, "The ranks share the file, so they could read it together with MPI_File_read_all."},

    {buffer_writes, anyone, "Gather the data in memory and write 1 MiB or more at a time."},
    {buffer_writes, "C", "Gather the data in memory and write 1 MiB or more at a time, or use fwrite, which buffers."},
    {buffer_writes, stdio,
     "Give the stream a full buffer of 1 MiB with setvbuf, and do not seek or flush between records."},
    {buffer_writes, "C++",
     "End lines with '\\n' in place of std::endl, and do not flush after each record. Gather other small writes in "
     "memory."},
    {buffer_writes, "Fortran",
     "Do not call flush after each record, write whole arrays in one statement, and leave the unit's buffer on."},
    {buffer_writes, "Python",
     "Let the records gather in the file's buffer. `flush=True`, `buffering=0` and `os.write` each prevent that, and "
     "so does a logging handler without a `MemoryHandler` before it."},
    {buffer_writes, "Go", "Write through `bufio.NewWriterSize(file, 1<<20)`, and call its Flush only at the end."},
    {buffer_writes, "Rust", "Write through `BufWriter::with_capacity(1 << 20, file)`, and flush it only at the end."},
    {buffer_writes, "Java", "Write through `new BufferedOutputStream(stream, 1 << 20)`, and flush it only at the end."},
    {buffer_writes, "shell", "Pipe the whole loop through `cat`, or let a program such as awk write the file."},
    {buffer_writes, packaged, packaged_writes},
    {buffer_writes, "dd", dd_blocks},
    {buffer_writes, "tar", tar_blocks},
    {buffer_writes, "awk", "Do not call fflush or close after each record."},
    {buffer_writes, "LAMMPS", lammps_dumps},
    {buffer_writes, "HDF5", hdf5_writes},
    {buffer_writes, "NetCDF", netcdf_writes},
    {buffer_writes, "SQLite", sqlite_commits},
    {buffer_writes, ranks, "The ranks share the file, so they could write it together with MPI_File_write_all."},

    {stop_flushing, stdio,
     "Do not call fflush after each record, so that the stream's buffer can fill. setvbuf makes that buffer larger."},

    {larger_writes, anyone, "Write 1 MiB or more at a time."},
    {larger_writes, stdio, larger_stream},
    {larger_writes, "C++", larger_filebuf},
    {larger_writes, "Fortran", larger_unit},
    {larger_writes, "Python", larger_python},
    {larger_writes, "Go", "Give the writer a larger buffer, with `bufio.NewWriterSize(file, 1<<20)`."},
    {larger_writes, "Rust", "Give the writer a larger buffer, with `BufWriter::with_capacity(1 << 20, file)`."},
    {larger_writes, "Java", "Give the stream a larger buffer, with `new BufferedOutputStream(stream, 1 << 20)`."},
    {larger_writes, packaged, packaged_writes},
    {larger_writes, "dd", dd_blocks},
    {larger_writes, "tar", tar_blocks},
    {larger_writes, "LAMMPS", lammps_dumps},
    {larger_writes, "HDF5", hdf5_writes},
    {larger_writes, "NetCDF", netcdf_writes},
    {larger_writes, "SQLite", sqlite_pages},
    {larger_writes, ranks, "The ranks share the file, so they could write it together with MPI_File_write_all."},

    {order, anyone,
     "Sort the accesses by offset and join neighbours into large calls, keep the file's data in memory, or lay the "
     "file out in the order of its use."},
    {order, stdio,
     "Each seek empties the stream's buffer. Seek only where the position must change, and sort the accesses by offset "
     "or keep the file's data in memory."},
    {order, packaged,
     "Let the program work on a copy of the file on a local disk or in memory, and give it a larger cache if it has "
     "one."},
    {order, "HDF5", "Move larger selections at a time, and give the dataset chunks that follow the order of its use."},
    {order, "NetCDF", "Move larger slabs at a time, and give the variable chunks that follow the order of its use."},
    {order, "SQLite", sqlite_pages},
    {order, ranks, "The ranks share the file, so collective MPI-IO could join their accesses."},

    {whole_blocks, anyone,
     "Move whole blocks and pick or place the pieces in memory, or lay the file out in the order of its use."},
    {whole_blocks, ranks,
     "The ranks share the file, so they could give the stride to MPI_File_set_view and use collective calls."},

    {read_once, anyone, "Read the data once and keep it in memory, or do all the work on each part in one pass."},
    {read_once, packaged,
     "Give the program a larger cache if it has one, or let it do all its work on the file in one pass."},
    {read_once, "HDF5",
     "Keep what was read in memory, or give the dataset a chunk cache that holds all the chunks in use "
     "(H5Pset_chunk_cache)."},
    {read_once, "NetCDF",
     "Keep what was read in memory, or give the variable a chunk cache that holds all the chunks in use "
     "(nc_set_var_chunk_cache)."},
    {read_once, "SQLite", sqlite_pages},
    {keep_files_in_memory, anyone,
     "Read each file once and keep its data in memory. If that is too much, pack the files into a few large ones."},

    {stop_polling, anyone,
     "Stop reading at the end of the file. If the program waits for more data, sleep between tries or use inotify."},
    {stop_sieving, anyone,
     "The MPI library reads each block before it writes parts of it. Write without holes, or set the hint "
     "romio_ds_write=disable."},

    {batch_syncs, anyone,
     "Sync once for a batch of records, or only where a crash must not lose data. One syncfs covers many files."},
    {batch_syncs, "Python",
     "Call `os.fsync` or `commit` once for a batch of records, or only where a crash must not lose data."},
    {batch_syncs, packaged,
     "See whether the program has an option to sync less often, or let it work on a local disk and copy the result."},
    {batch_syncs, "HDF5", "Call H5Fflush once for a batch of steps, or only where a crash must not lose data."},
    {batch_syncs, "SQLite", sqlite_commits},

    {drop_sync_flag, anyone, "Open the file without that flag, and call fdatasync once for a batch of records."},
    {drop_sync_flag, "dd",
     "Use `conv=fdatasync`, which syncs once at the end, in place of `oflag=sync` or `oflag=dsync`."},

    {be_collective, anyone,
     "Describe each rank's pieces with MPI_File_set_view, and move them with one MPI_File_write_all or "
     "MPI_File_read_all."},
    {be_collective, "HDF5",
     "Select all of a rank's pieces at once, and ask for collective transfers with H5Pset_dxpl_mpio and "
     "H5FD_MPIO_COLLECTIVE."},
    {be_collective, "NetCDF",
     "Move all of a rank's pieces at once, and collectively: with NC_COLLECTIVE in NetCDF, or the functions that end "
     "in _all in PnetCDF."},
    {be_collective, "PnetCDF",
     "Use the functions that end in _all, or post the pieces with ncmpi_iput and complete them with one "
     "ncmpi_wait_all."},

    {larger_collectives, anyone,
     "Move more in each collective call: gather several steps or variables in memory, and describe each rank's pieces "
     "with one view."},
    {larger_collectives, "HDF5",
     "Move more in each H5Dwrite or H5Dread: gather several steps in memory, and select them all at once."},
    {larger_collectives, "NetCDF",
     "Move more in each call: gather several steps in memory. In PnetCDF, post the pieces with ncmpi_iput and complete "
     "them with one ncmpi_wait_all."},
    {larger_collectives, "PnetCDF",
     "Post the pieces with ncmpi_iput or ncmpi_iget, and complete many with one ncmpi_wait_all."},

    {one_view, anyone,
     "Set one view that describes all of a rank's pieces, or keep one view and give each call its offset."},

    {pack_files, anyone,
     "Pack the files into a few large ones, such as a tar archive or an HDF5 file, and move those in large calls."},
    {pack_files, "Python",
     "Pack the files into a few large ones, such as a tar archive, an HDF5 file or one NumPy array, and move those in "
     "large calls."},
    {pack_files, packaged,
     "Keep the data in a few large files, such as archives, or keep the small ones on a local disk. Leave out the "
     "files that are not needed."},
    {pack_files, "LAMMPS", "Dump all steps into one file, by taking the `*` out of the dump's file name."},
    {pack_files, ranks, "The ranks could share one file through MPI-IO."},

    {keep_open, anyone, "Keep files open while they are in use, and remember what was read or found out about them."},
    {keep_open, "shell",
     "Redirect the whole loop once, in place of each command in it, and remember what a test found."},
    {keep_open, packaged,
     "See whether the program can keep its files open, or let it work on a local disk and copy the result."},
    {keep_open, "awk", "Do not call close after each record."},
    {keep_open, "SQLite", sqlite_commits},
    {keep_open, ranks, "Let one rank look and broadcast the answer."},

    {walk_less, anyone, "Search fewer folders, or keep a list of the files in place of searching for them each time."},
    {walk_less, ranks, "Let one rank look and broadcast the answer."},
    {stat_less, anyone,
     "Ask only for what is needed: readdir gives names and kinds without a stat. Or keep a list of the files with "
     "their sizes and times."},
    {stat_less, "Python",
     "If names and kinds are enough, the entries of `os.scandir` have them without a stat. Otherwise keep a list of "
     "the files with their sizes and times."},
    {stat_less, packaged,
     "Give the program fewer folders to search, and do not ask for sizes, times or colours that are not needed."},
    {stat_less, ranks, "Let one rank look and broadcast the answer."},

    {import_less, anyone,
     "Import only the packages that the run uses, and shorten their search path. On shared storage, put them on a "
     "local disk or into a container image."},

    {search_less, anyone,
     "Shorten the search path or put the likeliest folder first, remember what was not found, and do not poll for a "
     "file."},
    {search_less, ranks, "Let one rank search and broadcast the answer."},

    {remove_less, anyone,
     "Rename the folder and remove it in the background or after the job. Keep temporary data in a few large files, or "
     "on a local disk."},

    {lock_less, anyone,
     "Hold each lock for less time, take it once for a batch of records, or give each process a file of its own."},
    {lock_less, "SQLite", sqlite_commits},

    {find_blocker, anyone,
     "The calls are slow rather than many. See whether the file server was busy, or whether they waited for another "
     "program, as the open of a named pipe does."},
    {open_other_end, anyone,
     "The open of a named pipe waits until its other end is opened. Start that program earlier, or do other work "
     "first."},
};

Need need_of(Pattern pattern, const Symptom& symptom) {
    const Example& file = symptom.costliest;
    // Buffers have at least a page, and a file's last call is shorter.
    const bool has_full_buffer = file.seen.bytes / std::max<uint64_t>(file.seen.calls, 1) > 3500;
    switch (pattern) {
    case Pattern::small_reads:
        return has_full_buffer ? larger_reads : buffer_reads;
    case Pattern::small_writes:
        return has_full_buffer && !file.is_flushed ? larger_writes : buffer_writes;
    case Pattern::random_access:
        return order;
    case Pattern::strided_access:
        return whole_blocks;
    case Pattern::rereading:
        return symptom.seen.files >= few_calls ? keep_files_in_memory : read_once;
    case Pattern::empty_reads:
        return file.is_beneath_mpiio ? stop_sieving : stop_polling;
    case Pattern::frequent_syncs:
        return file.is_synchronous ? drop_sync_flag : batch_syncs;
    case Pattern::independent_mpiio:
        return be_collective;
    case Pattern::small_collectives:
        return larger_collectives;
    case Pattern::repeated_views:
        return one_view;
    case Pattern::many_small_files:
        return pack_files;
    case Pattern::tree_walk:
        return symptom.seen.stat_time > symptom.seen.time / 2 ? stat_less : walk_less;
    case Pattern::imports:
        return import_less;
    case Pattern::failed_lookups:
        return search_less;
    case Pattern::slow_removal:
        return remove_less;
    case Pattern::lock_waits:
        return lock_less;
    case Pattern::blocked_calls:
        return file.is_pipe ? open_other_end : find_blocker;
    default:
        return keep_open;
    }
}

std::string_view tip_for(Need need, std::string_view audience) {
    const auto* tip =
        std::ranges::find_if(tips, [&](const Tip& it) { return it.need == need && it.audience == audience; });
    return tip == std::end(tips) ? "" : tip->text;
}

} // namespace

std::string advice_for(Pattern pattern, const Symptom& symptom, const Origin& origin, bool is_mpi, bool share) {
    const Need need = need_of(pattern, symptom);
    const Example& file = symptom.costliest;
    // A strided access needs the same of a library or a packaged program as a random one.
    const Need of_others = need == whole_blocks ? order : need;
    const bool is_compiled = origin.language.empty() || origin.language == "C" || origin.language == "C++";
    // A C++ stream may lie on a stdio one, whose flushes then come from std::endl.
    const bool uses_stdio = file.is_stream && is_compiled && !(origin.language == "C++" && file.is_flushed);
    // A C++ stream passes writes of 1 KiB or more straight on, though it is never flushed.
    const bool bypasses_buffer =
        origin.language == "C++" && need == buffer_writes && file.seen.bytes / 1024 >= file.seen.calls;
    const std::string_view choices[] = {
        origin.library.empty() ? "" : tip_for(of_others, origin.library),
        origin.is_packaged ? tip_for(of_others, packaged) : "",
        uses_stdio ? tip_for(need == buffer_writes && file.is_flushed ? stop_flushing : need, stdio) : "",
        bypasses_buffer ? "" : tip_for(need, origin.language), tip_for(need, anyone)};
    const auto* choice = std::ranges::find_if_not(choices, &std::string_view::empty);
    std::string advice(*choice);
    const bool is_users_code = choice >= choices + 2;
    if (const std::string_view more = tip_for(need, ranks);
        is_mpi && is_users_code && !more.empty() && (share || !is_of_transfers(pattern)))
        advice.append(" ").append(more);
    return advice;
}

} // namespace iogauge::analysis
