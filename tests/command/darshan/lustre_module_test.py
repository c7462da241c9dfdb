"""The LUSTRE module of logs that are made here, after Darshan's darshan-lustre-log-format.h."""

import json
import struct

from harness import IOGAUGE, Scratch
from logs_test import LUSTRE, POSIX, all_modules, make_log

MIB = 1 << 20
A, B = 7, 8  # the record ids of /a and /b
# A component has a stripe size, a stripe count, a pattern, flags, a start, an end, a mirror and a pool.
ON_MDT = (65536, 0, 2, 0x10, 0, 65536, 1, b"")
FLASH = (MIB, 2, 0, 0x16, 65536, 64 * MIB, 1, b"flash")
STALE = (4 * MIB, 3, 4, 0x11, 0, -1, 2, b"")
UNUSED = (-1, 0, 0, 0, 0, 0, 0, b"")
COLUMNS = ("stripe_size", "stripe_count", "extent_start", "extent_end", "pool", "targets", "pattern", "flags", "mirror")


def version_1(record, rank, size, targets, order="<", count=None):
    count = len(targets) if count is None else count
    return struct.pack(f"{order}Q6q{len(targets)}q", record, rank, 248, 1, 0, size, count, *targets)


def version_2(record, rank, components, targets, order="<", counts=None):
    head = struct.pack(f"{order}Q3q", record, rank, *(counts or (len(components), len(targets))))
    parts = b"".join(struct.pack(f"{order}7q16s", *component) for component in components)
    return head + parts + struct.pack(f"{order}{len(targets)}q", *targets)


class LustreModule(Scratch):
    def write(self, version, records, order="<"):
        (self.dir / "log").write_bytes(make_log({POSIX: all_modules(order)[POSIX], LUSTRE: (version, records)}, order))

    def report(self, *options, log="log", status=0):
        return self.run_here(IOGAUGE, "report", log, *options, status=status)

    def lines(self, log="log"):
        text = self.report("--format", "darshan-text", "--per-rank", log=log).stdout
        return [line.split("\t") for line in text.splitlines() if line.startswith("LUSTRE")]

    def stripes(self, *columns, options=()):
        return [tuple(row[name] for name in columns) for row in self.rows("log", "--view", "stripes", *options)]

    def check_export(self):
        self.run_here(IOGAUGE, "export", "log", "--to", "darshan", "-o", "again")
        self.assertEqual(self.lines("again"), self.lines())

    def test_version_1_in_each_byte_order(self):
        values = {
            "NUM_COMPONENTS": "1",
            "NUM_STRIPES": "2",
            "COMP1_STRIPE_SIZE": "1048576",
            "COMP1_STRIPE_COUNT": "2",
            "COMP1_STRIPE_PATTERN": "N/A",
            "COMP1_FLAGS": "N/A",
            "COMP1_EXT_START": "0",
            "COMP1_EXT_END": "-1",
            "COMP1_MIRROR_ID": "-1",
            "COMP1_POOL_NAME": "N/A",
            "COMP1_OST_ID_0": "106",
            "COMP1_OST_ID_1": "3",
        }
        for order in "<>":
            self.write(1, version_1(B, -1, MIB, [106, 3], order), order)
            expected = [["LUSTRE", "-1", "8", f"LUSTRE_{key}", values[key], "/b", "/", "ext4"] for key in values]
            self.assertEqual(self.lines(), expected)
            self.assertEqual(self.stripes(*COLUMNS), [("1048576", "2", "0", "-1", "", "106,3", "", "", "")])
            self.check_export()
        (row,) = json.loads(self.report("--view", "stripes", "--format", "json").stdout)["stripes"]
        self.assertEqual([row[name] for name in ("stripe_count", "pool", "flags", "mirror")], [2, None, None, None])

    def test_version_2_in_each_byte_order(self):
        for order in "<>":
            self.write(2, version_2(A, 1, [ON_MDT, FLASH, STALE], [8, 9, 1, -1, 1], order), order)
            self.assertEqual(
                self.stripes(*COLUMNS),
                [
                    ("65536", "0", "0", "65536", "", "", "mdt", "init", "1"),
                    ("1048576", "2", "65536", "67108864", "flash", "8,9", "raid0", "prefrd,prefwr,init", "1"),
                    ("4194304", "3", "0", "-1", "", "1,?,1", "raid0,overstriped", "stale,init", "2"),
                ],
            )
            values = {line[3].removeprefix("LUSTRE_"): line[4] for line in self.lines()}
            self.assertEqual(len(values), 2 + 3 * 8 + 5)
            names = ("NUM_COMPONENTS", "NUM_STRIPES", "COMP2_POOL_NAME", "COMP3_OST_ID_1", "COMP3_MIRROR_ID")
            self.assertEqual([values[name] for name in names], ["3", "5", "flash", "-1", "2"])
            self.check_export()

    def test_the_space_that_a_killed_process_left_unused_is_skipped(self):
        self.write(2, version_2(A, 0, [FLASH, UNUSED], [8, 9, 0, 0, 0]) + version_2(B, 0, [UNUSED], [0]))
        self.assertEqual(
            self.stripes("path", "targets", "note"), [("/a", "8,9", ""), ("/b", "", "no component is in use")]
        )
        self.assertEqual([line[4] for line in self.lines() if line[3] == "LUSTRE_NUM_STRIPES"], ["2", "0"])

    def test_ranks_are_merged_only_if_they_saw_the_same_layout(self):
        self.write(1, b"".join(version_1(*each) for each in [(A, 0, MIB, [1]), (A, 1, MIB, [1])]))
        self.assertEqual(self.stripes("rank", "targets"), [("-1", "1")])
        self.assertEqual(self.stripes("rank", options=["--per-rank"]), [("0",), ("1",)])
        self.write(1, version_1(A, 0, MIB, [1]) + version_1(A, 1, MIB, [2]))
        self.assertEqual(self.stripes("rank", "targets"), [("0", "1"), ("1", "2")])

    def test_the_text_is_brief_and_obeys_the_filters(self):
        self.write(1, version_1(A, 0, MIB, [4, 5, 6, 7, 12]) + version_1(B, 0, MIB, range(100, 300, 2)))
        text = self.report("--view", "stripes").stdout
        self.assertRegex(text, r" 5 +1.0 MiB +whole file +4-7,12  /a\n +100 .* 100,102,[\d,]+\.\.\.  /b\n")
        self.assertEqual(self.stripes("path", options=["--exclude", "/a"]), [("/b",)])
        self.assertIn("matches the filters", self.report("--view", "stripes", "--include", "/c").stdout)

    def test_a_pools_name_stays_text(self):
        self.write(2, version_2(A, 0, [(*ON_MDT[:7], b"=\x1b[2J\t\xff012345678")], []))
        for options in (["--view", "stripes"], ["--format", "darshan-text"]):
            self.assertIn(r"=\x1b[2J\x09\xff012345678", self.report(*options).stdout)

    def test_only_a_log_with_layouts_shows_any(self):
        self.write(1, b"")
        self.assertIn("The input holds no Lustre layouts.\n", self.report("--view", "stripes").stdout)
        self.write(3, b"x")
        self.assertIn("LUSTRE (unknown version 3)", self.report("--view", "stripes").stdout)

    def test_damage_is_named_and_takes_no_memory(self):
        huge = 1 << 60
        for version, record, words in [
            (1, version_1(A, 0, MIB, [1], count=huge), f"has {huge} stripes"),
            (1, version_1(A, 0, MIB, [1], count=-2), "has -2 stripes"),
            (1, version_1(A, 0, MIB, [1], count=2), "is cut short"),
            (1, version_1(A, 2, MIB, [1]), "has rank 2"),
            (2, version_2(A, 0, [FLASH], [8, 9], counts=(huge, 2)), f"has {huge} components"),
            (2, version_2(A, 0, [FLASH], [8, 9], counts=(-1, 2)), "has -1 components"),
            (2, version_2(A, 0, [FLASH], [8, 9], counts=(1, huge)), f"has {huge} stripes"),
            (2, version_2(A, 0, [FLASH], [8, 9], counts=(65535, 65535**2)), "is cut short"),
            (2, version_2(A, 0, [FLASH], [8]), "more stripes than the 1"),
            (2, version_2(A, 0, [(MIB, -5, *FLASH[2:])], []), "has -5 stripes"),
        ]:
            with self.subTest(words):
                sound = version_1(B, 0, MIB, [3, 4]) if version == 1 else version_2(B, 0, [FLASH], [3, 4])
                self.write(version, sound + record)
                command = [IOGAUGE, "report", "log", "--view", "stripes"]
                done = self.run_here("prlimit", f"--as={512 * MIB}", *command, status=1)
                self.assertRegex(done.stderr, f"'log'.*byte {len(sound)} of the unpacked LUSTRE region, .*{words}")
                self.assertIn("3-4  /b\n", done.stdout)
                self.assertIn("\n0,90,", self.report("--format", "csv", status=1).stdout)
