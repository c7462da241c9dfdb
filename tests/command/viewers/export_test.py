"""Real recordings, exported as OTF2 and for Perfetto."""

import os
import resource
import signal
from collections import Counter

import pytest
from harness import BUILD, IOGAUGE, peak_memory_of
from jobs import Jobs, dd, ring
from viewers import Otf2, Perfetto


class Exports(Jobs):
    def otf2(self, recording, *options):
        self.iogauge("export", recording, "--to", "otf2", "-o", "t.otf2", *options)
        return Otf2(self.dir / "t.otf2")

    def perfetto(self, recording, *options):
        """Also checks that the OTF2 export has the same calls."""
        self.iogauge("export", recording, "--to", "perfetto", "-o", "t.json", *options)
        perfetto = Perfetto(self.dir / "t.json")
        calls = [(s.name, s.start, s.end, s.depth) for s in perfetto.slices if s.category != "message"]
        self.assertEqual(calls, [call for line in self.otf2(recording, *options).calls.values() for call in line])
        return perfetto


class Serial(Exports):
    def record_blocks(self):
        """Returns the file, offset and bytes of each write."""
        self.record("run", dd("data", 1000, 40), "--level", "log")
        return [(str(self.dir / "data"), 1000 * block, 1000) for block in range(40)]

    @pytest.mark.full
    def test_each_write_has_its_file_offset_and_bytes_in_perfetto(self):
        expected = self.record_blocks()
        perfetto = self.perfetto("run")
        writes = [each.arguments for each in perfetto.slices if each.name == "write"]
        self.assertEqual([(each["file"], each["offset"], each["bytes"]) for each in writes], expected)
        self.assertAlmostEqual(perfetto.bytes_under("write bytes/s"), 40_000, places=3)

    def test_each_write_has_its_file_offset_and_bytes_in_otf2(self):
        expected = self.record_blocks()
        writes = [each for each in self.otf2("run").of_kind("IO_OPERATION_BEGIN") if "Mode: WRITE" in each.text]
        self.assertEqual(
            [(w.name("Handle"), w.attribute("Offset"), w.number("Bytes Request")) for w in writes], expected
        )

    @pytest.mark.full
    def test_states_hold_their_io_and_threads_their_constructs(self):
        command = ["sh", "-c", '"$0" && "$1"', BUILD / "examples/states", BUILD / "tests/command/viewers/team"]
        perfetto = self.perfetto(self.record("run", command, "--level", "log"))
        found = Counter((each.category, each.name, each.depth) for each in perfetto.slices)
        for call in [("region", "step", 0), ("region", "checkpoint", 1), ("io", "open", 2)]:
            self.assertEqual(found[call], 3, call)
        self.assertEqual([s.arguments["value"] for s in perfetto.slices if s.name == "step number"], [0, 1, 2])
        critical = [(each.thread, each.depth) for each in perfetto.slices if each.name == "omp critical"]
        self.assertEqual(critical, [(f"thread {thread}", 1) for thread in range(3)])


@pytest.mark.needs("openmpi")
class Mpi(Exports):
    def record_ring(self):
        """Returns the sender, receiver, tag and bytes of each message."""
        self.record("run", ring(3, "4"), "--level", "log")
        return sorted((rank, (rank - 1) % 3, tag, 100) for rank in range(3) for tag in range(4))

    @pytest.mark.full
    def test_each_message_has_one_arrow_in_perfetto(self):
        expected = self.record_ring()
        for options in ([], ["--arrows-to-receive-start"]):
            perfetto = self.perfetto("run", *options)
            ends = [(a.arguments, b.arguments) for a, b in perfetto.arrows]
            self.assertEqual(sorted((b["from"], a["to"], a["tag"], b["bytes"]) for a, b in ends), expected)
            self.assertEqual({send.depth for send, _ in perfetto.arrows}, {2})
            self.assertEqual([s.arguments["root"] for s in perfetto.slices if s.name == "MPI_Bcast"], [2] * 3)

    def test_each_message_has_one_arrow_in_otf2(self):
        expected = self.record_ring()
        for options in ([], ["--arrows-to-receive-start"]):
            otf2 = self.otf2("run", *options)
            groups = {each.owner: each.name("Group") for each in otf2.defined("LOCATION")}
            ranks = {location: int(name.split()[1].rstrip(":")) for location, name in groups.items()}
            pairs = otf2.arrows()
            found = [(ranks[a.owner], ranks[b.owner], a.number("Tag"), b.number("Length")) for a, b in pairs]
            self.assertEqual(sorted(found), expected)
            self.assertTrue(all(a.time <= b.time and a.attribute("Arrow") == b.attribute("Arrow") for a, b in pairs))
            self.assertEqual([ranks[end.reference("Root")] for end in otf2.of_kind("MPI_COLLECTIVE_END")], [2] * 3)


class Replacing(Jobs):
    def setUp(self):
        super().setUp()
        self.record("run", dd("/dev/null", 1, 5000), "--level", "log")

    def export(self, name, **options):
        return self.iogauge("export", "run", "--to", "otf2", "-o", name, **options)

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.dir.rglob("*")}

    def assert_refused(self, name, message, **options):
        before = self.contents()
        self.assertIn(message, self.export(name, status=1, **options).stderr)
        self.assertEqual(self.contents(), before)

    def test_only_an_archive_is_replaced(self):
        self.assert_refused("run.otf2", "would replace 'run'")
        self.assert_refused("run/", "would replace 'run'")
        self.assert_refused("absent/t.otf2", "cannot write 'absent/t.otf2': No such file")
        for name in ("a.otf2", "b.def"):
            (self.dir / name).write_text("mine")
            self.assert_refused(name[0] + ".otf2", f"would replace '{name}'")
        self.assertIn("it is 't.otf2'", self.export("t").stderr)
        (self.dir / "t/thesis.tex").write_text("mine")
        self.assert_refused("t.otf2", "would replace 't/thesis.tex'")
        (self.dir / "t/thesis.tex").rename(self.dir / "t/99.evt")
        self.export("t.otf2")
        self.assertEqual(sorted(os.listdir(self.dir / "t")), ["0.def", "0.evt"])
        self.assertEqual(sorted(os.listdir(self.dir)), ["a.otf2", "b.def", "run", "t", "t.def", "t.otf2"])

    def test_a_failure_leaves_the_earlier_archive(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        self.export("t.otf2")
        for size in (10, 50_000, (self.dir / "t/0.evt").stat().st_size - 1):
            with self.subTest(size):
                self.assert_refused("t.otf2", "cannot write 't.otf2': ", preexec_fn=limit_file_size)


@pytest.mark.full
class Scale(Jobs):
    def test_ten_million_calls_take_little_memory(self):
        self.record("large", dd("/dev/null", 1, 5_000_000), "--level", "log", "--trace-limit", "1024")
        for form, output in (("perfetto", "/dev/null"), ("otf2", "t.otf2")):
            export = [IOGAUGE, "export", "large", "--to", form, "-o", output]
            self.assertLess(peak_memory_of(*export, cwd=self.dir), 256 << 20)
        definitions = self.run_here("otf2-print", "-G", "t.otf2").stdout
        self.assertRegex(definitions, r"# Events: 4000\d{4},")
