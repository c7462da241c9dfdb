"""The layouts that `run` and `collect` add to a recording, with a mock in place of Lustre."""

import os
import shutil
import socket
import struct
import time

import pytest
from harness import BUILD, IOGAUGE, LIBRARY, Scratch
from lov import EOF, EXTENSION, HOLE, INIT, MDT, OVERSTRIPING, RAID0, RELEASED, STALE, composite, foreign, plain

MIB = 1 << 20
READINGS = f"stripes@{socket.gethostname()}.lov"
COLUMNS = ("stripe_size", "stripe_count", "extent_start", "extent_end", "pool", "targets", "pattern", "flags", "note")
# This is well beyond the tenth of a second by which a file's times may differ from the job's.
PAUSE = 0.4
# Lustre makes its device number from a hash, so both parts are large.
REAL_DEVICE = "1273:181606"


def progressive(order="<"):
    return composite(
        (0, INIT, 0, 65536, plain(65536, pattern=MDT, order=order)),
        (0, INIT, 65536, 64 * MIB, plain(MIB, [8, 9], pool=b"flash", order=order)),
        (0, 0, 64 * MIB, 1024 * MIB, plain(4 * MIB, count=8, pool=b"disk", order=order)),
        (0, 0, 1024 * MIB, EOF, plain(0, count=0xFFFF, order=order)),
        order=order,
    )


class OnLustre(Scratch):
    def setUp(self):
        super().setUp()
        self.mock = self.dir / "mock"
        self.mock.mkdir()
        self.mount("lustre")
        self.variables = {
            "LD_PRELOAD": str(BUILD / "tests/command/lustre/libmock_lustre.so"),
            "MOCK_LUSTRE": str(self.mock),
        }

    def mount(self, kind, device=None):
        table = self.mock / "mountinfo"
        table.touch()
        device = device or f"{os.major(table.stat().st_dev)}:{os.minor(table.stat().st_dev)}"
        table.write_text(f"90 1 {device} / {self.dir} rw shared:5 - {kind} mds@tcp:/scratch rw,flock\n")

    def lay_out(self, **layouts):
        for name, layout in layouts.items():
            (self.mock / name).write_bytes(layout)

    def record(self, script, *options, **variables):
        command = [IOGAUGE, "run", "-q", "-o", "out", *options, "--", "sh", "-c", script]
        return self.run_here(*command, variables=self.variables | variables)

    def stripes(self, *columns, source="out"):
        found = {}
        for row in self.rows(source, "--view", "stripes", "--include", f"{self.dir}/*"):
            found.setdefault(os.path.basename(row["path"]), []).append(tuple(row[name] for name in columns))
        return found

    def decoded(self, columns, **layouts):
        self.lay_out(**layouts)
        self.record(f"for name in {' '.join(layouts)}; do echo data > $name; done")
        return self.stripes(*columns)

    def requests(self):
        file = self.mock / "requests"
        return file.read_text().splitlines() if file.exists() else []

    def text(self, *options, status=0):
        return self.run_here(IOGAUGE, "report", "out", "--view", "stripes", *options, status=status)


class Decoding(OnLustre):
    def test_plain_layouts(self):
        found = self.decoded(
            COLUMNS,
            v1=plain(MIB, [3, 0, 70000]),
            v3=plain(2**31, [5], pool=b"fifteen_letters"),
            big=plain(MIB, [1, 258], pool=b"flash", order=">"),
            over=plain(MIB, [1, 2, 1, 2], pattern=RAID0 | OVERSTRIPING),
            lost=plain(MIB, [0, None], pattern=RAID0 | HOLE),
            archived=plain(MIB, [0, 0], pattern=RAID0 | RELEASED),
        )
        self.assertEqual(
            found,
            {
                "v1": [("1048576", "3", "0", "-1", "", "3,0,70000", "raid0", "", "")],
                "v3": [("2147483648", "1", "0", "-1", "fifteen_letters", "5", "raid0", "", "")],
                "big": [("1048576", "2", "0", "-1", "flash", "1,258", "raid0", "", "")],
                "over": [("1048576", "4", "0", "-1", "", "1,2,1,2", "raid0,overstriped", "", "")],
                "lost": [("1048576", "2", "0", "-1", "", "0,?", "raid0", "", "")],
                "archived": [("1048576", "2", "0", "-1", "", "", "raid0", "", "released to an archive")],
            },
        )

    def test_a_progressive_layout_in_each_byte_order(self):
        expected = [
            ("65536", "0", "0", "65536", "", "", "mdt", "init", "on the metadata target"),
            ("1048576", "2", "65536", "67108864", "flash", "8,9", "raid0", "init", ""),
            ("4194304", "8", "67108864", "1073741824", "disk", "", "raid0", "", "not instantiated"),
            ("", "", "1073741824", "-1", "", "", "raid0", "", "not instantiated; set to use all targets"),
        ]
        found = self.decoded(COLUMNS, little=progressive(), big=progressive(">"))
        self.assertEqual(found, {"little": expected, "big": expected})

    def test_mirrors_extensions_and_foreign_components(self):
        layout = composite(
            (1, INIT, 0, MIB, plain(MIB, [1])),
            (1, EXTENSION, MIB, EOF, plain(65536)),
            (2, INIT | STALE, 0, EOF, plain(MIB, [2])),
            (3, INIT, 0, EOF, foreign()),
        )
        self.assertEqual(
            self.decoded(("component", "mirror", "stripe_size", "flags", "pattern"), a=layout)["a"],
            [
                ("1", "1", "1048576", "init", "raid0"),
                ("2", "1", "", "extension", "raid0"),
                ("3", "2", "1048576", "stale,init", "raid0"),
                ("4", "3", "", "init", "foreign"),
            ],
        )

    def test_the_widest_layout(self):
        found = self.decoded(["targets"], a=plain(MIB, range(2000)))
        self.assertEqual(found, {"a": [(",".join(map(str, range(2000))),)]})

    def test_foreign_and_unknown_layouts_give_no_numbers(self):
        found = self.decoded(("stripe_count", "note"), a=foreign(), b=struct.pack("<I", 0x0BD90BD0) + bytes(60))
        self.assertEqual(found["a"], [("", "stored outside Lustre")])
        self.assertEqual(found["b"], [("", "the layout is of a kind that iogauge does not know (magic 0x0bd90bd0)")])

    def test_damaged_layouts_give_no_numbers(self):
        whole = progressive()
        layouts = {f"cut{size}": whole[:size] for size in range(0, len(whole), 7)}
        layouts["short"] = plain(MIB, [1], count=2)
        layouts["empty"] = composite()
        layouts["outside"] = whole[:56] + struct.pack("<I", 2**32 - 8) + whole[60:]
        layouts["overlapping"] = whole[:56] + whole[104:112] + whole[64:]
        expected = [("", "Lustre gave a layout that is cut short or damaged")]
        self.assertEqual(self.decoded(("stripe_count", "note"), **layouts), dict.fromkeys(layouts, expected))

    def test_darshans_formats_have_only_the_components_in_use(self):
        self.decoded([], a=progressive(), b=foreign())
        done = self.run_here(IOGAUGE, "export", "out", "--to", "darshan", "-o", "log")
        self.assertIn("3 components of Lustre layouts are not in use", done.stderr)
        self.assertEqual(self.stripes(*COLUMNS, source="log"), {"a": self.stripes(*COLUMNS)["a"][:2]})
        for source in ("out", "log"):
            text = self.run_here(IOGAUGE, "report", source, "--format", "darshan-text").stdout
            lines = [line.split("\t") for line in text.splitlines() if f"\t{self.dir}/a\t" in line]
            self.assertEqual([line[4] for line in lines if line[3].startswith("LUSTRE_NUM")], ["2", "2"])
            self.assertEqual(len({(line[1], line[2]) for line in lines}), 1)


class WhenItIsRead(OnLustre):
    def setUp(self):
        super().setUp()
        self.lay_out(a=plain(MIB, [1]), b=plain(MIB, [2]), c=plain(MIB, [3]))

    def collect(self):
        self.run_here(IOGAUGE, "collect", "-o", "out", variables=self.variables | self.scheduler())

    def scheduler(self):
        return {"SLURM_JOB_ID": "17", "IOGAUGE_LOCAL_DIR": str(self.dir)}

    def job(self, script):
        self.run_here("sh", "-c", script, variables=self.scheduler() | {"LD_PRELOAD": str(LIBRARY)})

    def test_only_the_command_asks_and_only_once(self):
        self.record("echo 1 > a; cat a a > /dev/null; test -e b; ls > /dev/null")
        self.lay_out(a=plain(MIB, [9]))
        (self.dir / "a").unlink()
        self.assertIn(
            " 1  ", self.run_here(IOGAUGE, "report", "out", "--view", "stripes", variables=self.variables).stdout
        )
        self.assertEqual(self.stripes("targets"), {"a": [("1",)]})
        self.assertEqual([line for line in self.requests() if line.endswith((" a", " b"))], ["iogauge lustre.lov a"])
        self.assertEqual((self.dir / "out" / READINGS).stat().st_mode & 0o777, 0o600)

    def test_without_lustre_nothing_is_asked_or_stored(self):
        # The second is a Lustre that the job does not use.
        for kind, device in (("nfs", None), ("lustre", REAL_DEVICE)):
            self.mount(kind, device)
            self.record("echo 1 > a")
            self.assertEqual(self.requests(), [])
            self.assertFalse((self.dir / "out" / READINGS).exists())
            self.assertIn("The recording holds no Lustre layouts", self.text().stdout)
            shutil.rmtree(self.dir / "out")

    def test_a_device_number_that_does_not_fit_a_recording(self):
        self.job("echo 1 > a; echo 2 > b")
        # The library stores a hash of such a device, in the three bytes before the file's name.
        major, minor = map(int, REAL_DEVICE.split(":"))
        stored = 3 << 22 | ((major << 32 | minor) * 0x9E3779B97F4A7C15 % 2**64) >> 42
        for file in self.dir.glob("iogauge-*/*.iog"):
            content = file.read_bytes()
            name = content.index(f"{self.dir}/a\0".encode())
            file.write_bytes(content[: name - 3] + stored.to_bytes(3, "little") + content[name:])
        self.mount("lustre", REAL_DEVICE)
        self.variables["MOCK_DEVICE"] = REAL_DEVICE
        self.collect()
        self.assertEqual(self.stripes("targets"), {"a": [("1",)]})

    def test_each_way_of_recording(self):
        for options in (["--level", "count"], ["--stage", "always"], ["--no-pack"], ["--trap"]):
            with self.subTest(options):
                self.record("echo 1 > a", *options)
                self.assertEqual(self.stripes("targets")["a"], [("1",)])
                shutil.rmtree(self.dir / "out")

    def test_a_file_that_cannot_be_asked_about_says_why(self):
        self.record("echo 1 | tee a b none forbidden; rm a; mv b moved; echo 1 > c; rm c; mkdir c")
        found = self.stripes("stripe_count", "note")
        gone = [("", "the file was removed or renamed before its layout could be read")]
        self.assertEqual((found["a"], found["b"]), (gone, gone))
        self.assertEqual(found["c"], [("", "the name was given to another file after the job began to use it")])
        self.assertEqual(found["none"], [("", "the file has no layout")])
        self.assertEqual(found["forbidden"], [("", "the layout could not be read: Permission denied")])

    def test_a_file_that_was_replaced_before_collect_has_no_layout(self):
        (self.dir / "older").touch()
        self.lay_out(link=plain(MIB, [4]), kept=plain(MIB, [5]))
        self.job("echo 1 | tee a b c; ln -s c link; ln -s c kept; cat link kept")
        time.sleep(PAUSE)
        (self.dir / "a").unlink()
        (self.dir / "a").touch()
        (self.dir / "older").rename(self.dir / "b")
        (self.dir / "link").unlink()
        (self.dir / "link").symlink_to("c")
        self.collect()
        found = self.stripes("targets")
        self.assertEqual(
            [found[name] for name in ("a", "b", "link", "c", "kept")], [[("",)]] * 3 + [[("3",)], [("5",)]]
        )
        self.assertIn("/b (the file was changed or replaced after the job last used it)", self.text().stdout)

    def test_a_name_that_the_job_gave_to_two_files_has_no_layout(self):
        self.record(f"echo 1 | tee a b; sleep {PAUSE}; rm a; echo 2 | tee a b")
        if self.run_here("stat", "-c", "%W", "a").stdout == "0\n":
            pytest.skip("the file system of the temporary folder does not say when a file was created")
        found = self.stripes("targets", "note")
        self.assertEqual(found["a"], [("", "the name was given to another file after the job began to use it")])
        self.assertEqual(found["b"], [("2", "")])

    def test_the_last_rank_to_use_a_file_gives_its_layout(self):
        job = {"SLURM_JOB_ID": "17", "SLURM_STEP_ID": "0", "SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2"}
        self.record("echo 1 | tee a b", SLURM_PROCID="0", **job)
        self.lay_out(a=plain(MIB, [7]))
        self.record(f"sleep {PAUSE}; echo 1 | tee -a a c", SLURM_PROCID="1", **job)
        found = self.stripes("rank", "targets")
        self.assertEqual([found[name] for name in "abc"], [[("-1", "7")], [("0", "2")], [("1", "3")]])
        self.assertEqual(self.requests().count("iogauge lustre.lov b"), 1)

    def test_only_the_costliest_files_are_asked_about(self):
        self.record("for n in $(seq 150); do echo $n > $n; done; head -c 3000000 /dev/zero > a", "--level", "count")
        self.assertEqual(len(self.requests()), 100)
        self.assertEqual(next(iter(self.stripes("targets").items())), ("a", [("1",)]))
        self.assertIn("only the costliest had their layouts read", self.text().stdout)

    @pytest.mark.full
    def test_a_slow_lustre_is_asked_no_further(self):
        self.record("head -c 3000000 /dev/zero > slow; echo 1 > a", "--level", "count")
        self.assertEqual(self.requests(), ["iogauge lustre.lov slow"])

    def test_the_readings_of_an_earlier_recording_are_ignored(self):
        self.record("echo 1 > a")
        for file in (self.dir / "out").glob("*.iog"):
            file.unlink()
        self.mount("nfs")
        self.record("echo 1 > a")
        self.assertEqual(self.stripes("targets"), {})

    def test_damaged_readings_are_named_and_spoil_no_other_view(self):
        self.record("echo 1 > a")
        file = self.dir / "out" / READINGS
        whole = file.read_bytes()
        for content, words in ((whole[:-1], "truncated"), (whole[:8] + b"\xff" * 8 + whole[16:], "damaged")):
            file.write_bytes(content)
            self.assertRegex(self.text(status=1).stderr, f"{READINGS}': {words}")
            self.assertEqual(self.written("out", "a"), 2)

    def test_a_failure_to_store_them_costs_nothing_else(self):
        done = self.record(f"echo 1 > a; ln -s ../a out/{READINGS}")
        self.assertRegex(done.stderr, f"cannot write '.*{READINGS}'")
        self.assertEqual(((self.dir / "a").read_text(), self.written("out", "a")), ("1\n", 2))
