"""Logs made here, whole and damaged, and logs of real runs."""

import bz2
import struct
import sys
import zlib
from pathlib import Path

from harness import IOGAUGE, Scratch

POSIX, MPIIO, BGQ, LUSTRE, STDIO, DXT_POSIX, DXT_MPIIO, HEATMAP = 1, 2, 7, 8, 9, 10, 11, 15
# The id, version and words after the head of H5F, H5D, PNETCDF_FILE and PNETCDF_VAR.
DATASET_MODULES = [(3, 3, 8), (4, 2, 112), (5, 3, 17), (6, 1, 138)]
PACKERS = {"zlib": zlib.compress, "bzip2": bz2.compress, "none": bytes}


def posix_record(order="<", rank=0, record=7):
    counters = [0] * 69
    counters[4], counters[15], counters[39] = 2, 30, 2  # two small writes of 30 bytes in all
    return struct.pack(f"{order}Qq69q17d", record, rank, *counters, *[0.5] * 17)


def all_modules(order="<"):
    calls = struct.pack(f"{order}Q2q64s2q", 7, 1, 0, b"node", 2, 0) + struct.pack(f"{order}2q2d", 0, 15, 0.1, 0.2) * 2
    return {
        POSIX: (4, posix_record(order) + posix_record(order, rank=1) + posix_record(order, rank=-1, record=8)),
        MPIIO: (3, struct.pack(f"{order}Qq51q17d", 8, -1, *[1] * 51, *[0.5] * 17)),
        LUSTRE: (2, struct.pack(f"{order}Q3q7q16s2q", 8, -1, 1, 2, 1 << 20, 2, 0, 16, 0, -1, 0, b"flash", 4, 5)),
        STDIO: (2, struct.pack(f"{order}Qq14q15d", 7, 1, *[0] * 29)),
        DXT_POSIX: (1, calls),
        DXT_MPIIO: (2, calls),
        HEATMAP: (1, struct.pack(f"{order}Qqdq16x4q", 16592106915301738621, 0, 0.1, 2, 10, 20, 0, 0)),
    }


def make_log(modules, order="<", method="zlib", processes=2, partial=0):
    """`modules` are versions and contents by id."""
    job = struct.pack(f"{order}7q1024s", 1000, 1700000000, 0, 1700000002, 0, processes, 42, b"lib_ver=3.5.0\n")
    body = PACKERS[method](job + b"app -v\next4\t/\0")
    extents, versions = [0] * 130, [0] * 64
    names = struct.pack(f"{order}Q3sQ3s", 7, b"/a", 8, b"/b")
    for slot, (version, content) in [(-1, (0, names)), *modules.items()]:
        packed = PACKERS[method](content)
        extents[2 * slot + 2 : 2 * slot + 4] = 1328 + len(body), len(packed)
        versions[slot] = version
        body += packed
    number = list(PACKERS).index(method)
    return struct.pack(f"{order}8sqB7xQ130Q64I", b"3.41", 6567223, number, partial, *extents, *versions) + body


class Logs(Scratch):
    def iogauge(self, *arguments):
        return self.run_here(IOGAUGE, *arguments, status=None)

    def report(self, log, *options):
        (self.dir / "log").write_bytes(log)
        return self.iogauge("report", "log", "--format", "csv", *options)

    def check_refused(self, log, pattern):
        done = self.report(log)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, f"'log'.*{pattern}")

    def test_each_byte_order_and_compression(self):
        for order in "<>":
            for method in PACKERS:
                log = make_log({**all_modules(order), BGQ: (1, b"x")}, order, method, partial=1 << STDIO)
                done = self.report(log, "--view", "files")
                self.assertEqual(
                    {row["path"]: row["bytes_written"] for row in self.rows("log", "--view", "files")},
                    {"/a": "60", "/b": "30"},
                )
                self.assertRegex(done.stderr, r"STDIO module is incomplete.*\n.*skipped: BG/Q\n")

    def test_a_cut_log_is_an_error_with_the_offset(self):
        log = make_log(all_modules())
        for size in [12, 700, *range(1328, len(log), 17)]:
            self.check_refused(log[:size], f"at offset {size}: the file ends")

    def test_counters_outlast_a_cut_trace(self):
        log = make_log({module: all_modules()[module] for module in (POSIX, DXT_POSIX)})
        self.assertIn("\n0,90,", self.report(log[:-5]).stdout)

    def test_damage_is_named(self):
        log = make_log({POSIX: (4, posix_record())}, method="none")
        at = len(log) - 704
        self.check_refused(log[: at + 8] + struct.pack("<q", 2) + log[at + 16 :], f"offset {at}: .* rank 2")
        self.check_refused(b"3.50" + log[4:], "offset 0, is '3.50'")
        self.check_refused(log[:8] + b"x" + log[9:], "offset 8: the magic")
        self.check_refused(log[:16] + b"\7" + log[17:], "offset 16: compression method 7")
        self.check_refused(make_log({POSIX: (4, posix_record() + b"x")}), "byte 704 .* cut short")
        self.check_refused(make_log({}, processes=-1), "offset 1328: .* -1 processes")
        packed = make_log({POSIX: (4, posix_record())})
        self.check_refused(packed[:-1] + bytes([packed[-1] ^ 1]), r"offset \d+: the POSIX region cannot be unpacked")

    def test_a_region_cannot_expand_without_limit(self):
        bins = 3 << 20
        heat = struct.pack("<Qqdq16x", 1, 0, 0.1, bins) + bytes(16 * bins)
        self.check_refused(make_log({HEATMAP: (1, heat)}), r"offset \d+: .* more than the limit")

    def test_claimed_processes_take_no_memory(self):
        (self.dir / "log").write_bytes(make_log(all_modules(), processes=2**31 - 1))
        self.assertEqual(self.rows("log")[0]["bytes_written"], "90")

    def export(self, *run):
        self.assertEqual(self.iogauge("run", "-q", "-o", "run", *run).returncode, 0)
        done = self.iogauge("export", "run", "--to", "darshan", "-o", "log")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def files(self, source):
        return {row["path"]: row for row in self.rows(source, "--view", "files", "--counters")}

    def test_a_run_with_awkward_texts(self):
        script = r"printf 12345 | dd of=$(printf 'caf\351') status=none"
        notes = self.export("--level", "log", "--", "sh", "-c", script, "é\n" * 2000)
        self.assertRegex(notes, r"(?s)command line is cut.*not UTF-8")
        path = f"{self.dir}/caf\\xe9"
        self.assertEqual(self.files("log")[path]["POSIX_BYTES_WRITTEN"], "5")
        logged, recorded = self.files("log")[path], self.files("run")[path]
        self.assertAlmostEqual(float(logged.pop("seconds")), float(recorded.pop("seconds")), delta=1e-8)
        # A log does not count the close.
        self.assertEqual(logged, recorded | {"bytes_mapped": "", "bytes_brought_in": "", "metadata_calls": "2"})

    def test_an_untimed_run_stays_untimed(self):
        self.export("--level", "count", "--", "sh", "-c", "printf 123 >a")
        row = self.files("log")[f"{self.dir}/a"]
        self.assertEqual((row["bytes_written"], row["seconds"], row["POSIX_F_WRITE_TIME"]), ("3", "", ""))

    def flags(self):
        return struct.unpack_from("<Q", (self.dir / "log").read_bytes(), 24)[0]

    def test_a_whole_run_is_not_flagged(self):
        self.export("--level", "log", "--", "sh", "-c", "printf 123 >a")
        self.assertEqual(self.flags(), 0)

    def test_a_trace_that_stopped_flags_dxt_alone(self):
        copy = ["dd", "if=/dev/zero", "of=a", "bs=1", "count=40000", "status=none"]
        self.assertIn("--show-incomplete", self.export("--level", "log", "--trace-limit", "1", "--", *copy))
        self.assertEqual(self.flags(), 1 << DXT_POSIX)
        self.assertIn("DXT_POSIX module is incomplete", self.iogauge("report", "log").stdout)

    def test_files_past_the_limit_flag_the_counters(self):
        self.export("--max-files", "20", "--", "touch", *map(str, range(100)))
        self.assertTrue(self.flags() & 1 << POSIX)

    def test_each_modules_flag_survives_an_export(self):
        for module in (POSIX, MPIIO, LUSTRE, STDIO, DXT_POSIX, DXT_MPIIO):
            (self.dir / "input").write_bytes(make_log(all_modules(), partial=1 << module))
            self.assertEqual(self.iogauge("export", "input", "--to", "darshan", "-o", "log").returncode, 0)
            self.assertEqual(self.flags(), 1 << module)

    def test_a_pipe_is_refused_before_anything_is_written(self):
        (self.dir / "input").write_bytes(make_log(all_modules()))
        done = self.iogauge("export", "input", "--to", "darshan", "-o", "/dev/stdout")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("cannot be written to a pipe", done.stderr)

    def test_a_run_that_counted_nothing_is_refused(self):
        self.iogauge("run", "-q", "-o", "run", "--level", "none", "--", "true")
        self.assertIn("holds no I/O counters", self.iogauge("export", "run", "--to", "darshan", "-o", "log").stderr)

    def test_a_run_without_io(self):
        self.export("--", "true")
        self.assertEqual(self.files("log"), {})


def write_seeds(folder):
    for order, name in (("<", "little"), (">", "big")):
        for method in PACKERS:
            (folder / f"{name}-{method}").write_bytes(make_log(all_modules(order), order, method))
    for module, version, words in DATASET_MODULES:
        record = struct.pack(f"<Qq{words}q", 7, 0, *[1] * words)
        (folder / f"datasets-{module}").write_bytes(make_log({module: (version, record)}, method="none"))
    (folder / "no-heat").write_bytes(make_log({POSIX: all_modules()[POSIX]}, method="none"))


# The fuzzer starts from these logs. Usage: logs_test.py DIR
if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
