"""Real logs must read with the values that Darshan's own tools print."""

import gzip
import io
import math
import struct
import zlib
from collections import defaultdict

from harness import IOGAUGE, Scratch, darshan_samples

MODULES = ("POSIX", "MPI-IO", "LUSTRE", "STDIO")
# Where Darshan's reader is wrong.
VARIANCES = ("POSIX_F_VARIANCE_RANK_TIME", "POSIX_F_VARIANCE_RANK_BYTES")
UNSWAPPED = ("POSIX_F_META_TIME", "POSIX_F_MAX_READ_TIME", "POSIX_F_MAX_WRITE_TIME")
PEER_ERRORS = {"v3.10-vpic": VARIANCES, "v3.10-big-endian": VARIANCES + UNSWAPPED}


def content(name):
    plain = darshan_samples() / name
    return plain.read_bytes() if plain.exists() else gzip.decompress((darshan_samples() / f"{name}.gz").read_bytes())


def counter_lines(text):
    """Values by module, rank, record id, counter, file, mount point and file system type."""
    rows = (line.split("\t") for line in text.splitlines() if line.startswith(MODULES))
    return {(*row[:4], *row[5:]): row[4] for row in rows}


def traced_calls(log):
    """The segments of a little-endian 3.41 log, as darshan-dxt-parser prints them."""
    for module, slot in (("X_POSIX", 10), ("X_MPIIO", 11)):
        offset, length = struct.unpack_from("<2Q", log, 48 + 16 * slot)
        region = io.BytesIO(zlib.decompress(log[offset : offset + length]) if length else b"")
        while head := region.read(104):
            rank, writes, reads = struct.unpack("<8xq72x2q", head)
            for operation in ["write"] * writes + ["read"] * reads:
                place, size, start, end = struct.unpack("<2q2d", region.read(32))
                yield [module, str(rank), operation, str(place), str(size), f"{start:.4f}", f"{end:.4f}"]


def agree(ours, theirs):
    if "." not in theirs:
        return ours == theirs
    return math.isclose(float(ours), float(theirs), rel_tol=1e-12, abs_tol=0.51e-6)


class Samples(Scratch):
    def setUp(self):
        super().setUp()
        names = [path.name.split(".darshan")[0] for path in sorted(darshan_samples().glob("*.darshan*"))]
        self.assertGreaterEqual(len(names), 10)
        self.dumps = {name: content(f"{name}.txt").decode() for name in names}
        for name in names:
            (self.dir / name).write_bytes(content(f"{name}.darshan"))

    def iogauge(self, *arguments):
        return self.run_here(IOGAUGE, *arguments).stdout

    def check_text(self, log, name):
        ours = counter_lines(self.iogauge("report", log, "--format", "darshan-text", "--per-rank"))
        theirs = counter_lines(self.dumps[name])
        self.assertEqual(ours.keys() ^ theirs.keys(), set())
        wrong = [key for key in theirs if key[3] not in PEER_ERRORS.get(name, ()) and not agree(ours[key], theirs[key])]
        self.assertEqual([(key, ours[key], theirs[key]) for key in wrong[:5]], [])

    def test_every_counter(self):
        for name in self.dumps:
            with self.subTest(name):
                self.check_text(name, name)

    def test_every_counter_survives_an_export(self):
        for name in self.dumps.keys() - {"v3.41-partial"}:
            with self.subTest(name):
                self.iogauge("export", name, "--to", "darshan", "-o", f"{name}.out")
                self.check_text(f"{name}.out", name)

    def test_the_layouts_of_a_job_with_many_files(self):
        theirs = counter_lines(content("known/imbalanced-io.txt").decode())
        theirs = {key: value for key, value in theirs.items() if key[0] == "LUSTRE"}
        log = darshan_samples() / "known/imbalanced-io.darshan"
        ours = counter_lines(self.iogauge("report", log, "--format", "darshan-text", "--per-rank"))
        self.assertEqual({key: value for key, value in ours.items() if key[0] == "LUSTRE"}, theirs)
        counts = {(key[4], key[1]): value for key, value in theirs.items() if key[3] == "LUSTRE_COMP1_STRIPE_COUNT"}
        rows = self.rows(log, "--view", "stripes", "--per-rank")
        self.assertEqual({(row["path"], row["rank"]): row["stripe_count"] for row in rows}, counts)
        self.assertEqual({row["stripe_count"] for row in rows if row["path"].endswith("3981085427")}, {"1"})

    def test_every_traced_call_survives_an_export(self):
        for dump in sorted(darshan_samples().glob("*.dxt.txt")):
            name = dump.name.removesuffix(".dxt.txt")
            rows = (line.split() for line in dump.read_text().splitlines() if line.startswith(" X_"))
            with self.subTest(name):
                self.iogauge("export", name, "--to", "darshan", "-o", f"{name}.dxt")
                ours = sorted(traced_calls((self.dir / f"{name}.dxt").read_bytes()))
                self.assertEqual(ours, sorted([*row[:3], *row[4:8]] for row in rows))

    def test_files_and_totals_are_the_records_sums(self):
        columns = {"BYTES_READ": "bytes_read", "BYTES_WRITTEN": "bytes_written", "READS": "reads", "WRITES": "writes"}
        for name, dump in self.dumps.items():
            sums = defaultdict(int)
            for (module, _, _, counter, path, _, _), value in counter_lines(dump).items():
                if module in ("POSIX", "STDIO") and counter[6:] in columns:
                    for key in ((path, counter), (path, columns[counter[6:]]), columns[counter[6:]]):
                        sums[key] += int(value)
            with self.subTest(name):
                files = {row["path"]: row for row in self.rows(name, "--view", "files", "--counters")}
                (totals,) = self.rows(name)
                self.assertEqual(
                    {key: int(files[key[0]][key[1]] if len(key) == 2 else totals[key]) for key in sums}, sums
                )
                self.assertIn(f"# nprocs: {totals['processes']}\n", dump)
                self.assertEqual(totals["unseen_bytes_read"], "")
                self.assertNotRegex(totals["ending"], r"\d")

    def test_what_is_missing_is_named(self):
        for name, words in {
            "v3.10-big-endian": "skipped: BG/Q\n",
            "v3.21-heatmap": "skipped: APMPI\n",
            "v3.41-partial": "POSIX module is incomplete",
            "v3.41-killed": "killed",
            "v3.10-vpic": "negative or impossible",
        }.items():
            self.assertIn(words, self.iogauge("report", name))
        self.assertNotRegex(self.iogauge("report", "v3.41-mpi"), "skipped|incomplete")

    def exported(self, name):
        self.iogauge("export", name, "--to", "darshan", "-o", f"{name}.again")
        return (self.dir / f"{name}.again").read_bytes()

    def test_an_export_keeps_the_partial_flags(self):
        for name, flags in {"v3.41-partial": 1 << 1, "v3.41-mpi": 0}.items():
            self.assertEqual(struct.unpack_from("<Q", self.exported(name), 24), (flags,))

    def test_an_export_keeps_the_heat_maps_bins(self):
        def posix_heat(log):
            offset, length = struct.unpack_from("<2Q", log, 48 + 16 * 15)
            region = io.BytesIO(zlib.decompress(log[offset : offset + length]))
            while head := region.read(48):
                record, width, count = struct.unpack("<Q8xdq16x", head)
                bins = struct.unpack(f"<{2 * count}q", region.read(16 * count))
                if record == 16592106915301738621:
                    return width, {index: size for index, size in enumerate(bins[:count]) if size}
            return None

        self.assertEqual(posix_heat(self.exported("v3.41-partial")), (0.1, {0: 10240}))

    def test_a_killed_logs_length_stays_unknown(self):
        self.exported("v3.41-killed")
        self.assertEqual(self.rows("v3.41-killed.again")[0]["elapsed_seconds"], "")
        self.assertIn("cannot be called healthy", self.iogauge("report", "v3.41-killed.again"))

    def test_what_a_log_does_not_hold_is_unknown(self):
        (totals,) = self.rows("v3.41-serial")
        self.assertEqual([totals[name] for name in ("syncs", "sync_seconds", "bytes_mapped")], ["1", "", ""])
        self.assertEqual({row["bytes_mapped"] for row in self.rows("v3.41-serial", "--view", "files")}, {""})

    def test_a_timeline_says_what_dxt_lacks(self):
        for name, status, words in (("v3.41-mpi", 0, "no opens, syncs"), ("v3.00", 1, "DXT_ENABLE_IO_TRACE=1")):
            done = self.run_here(IOGAUGE, "export", name, "--to", "perfetto", "-o", "timeline", status=status)
            self.assertIn(words, done.stderr)

    def test_a_trace_shares_out_a_merged_record(self):
        written = defaultdict(int)
        for words in map(str.split, content("v3.41-mpi.dxt.txt").decode().splitlines()):
            if words[:1] == ["X_POSIX"] and words[2] == "write":
                written[words[1]] += int(words[5])
        for (_, rank, _, counter, *_), value in counter_lines(self.dumps["v3.41-mpi"]).items():
            if counter == "STDIO_BYTES_WRITTEN":
                written[rank] += int(value)
        rows = self.rows("v3.41-mpi", "--per-rank")
        self.assertEqual({row["rank"]: int(row["bytes_written"]) for row in rows}, written)
