"""The HTML report in Chromium."""

from pathlib import Path

import pytest
from harness import BUILD, DATA, IOGAUGE, darshan_samples, mpirun
from pages import RING, WRITER, PageCase, ns, output_of

pytestmark = pytest.mark.needs("HTML report (D3)", "openmpi")


class Serial(PageCase):
    NAMES = (b"b<script>alert(1)</script>", b"a<!--<script>", b"d\xff\xfe", b'c"><img src=x onerror=alert(1)>')
    SHOWN = ("b<script>alert(1)</script>", "a<!--<script>", "d\\xff\\xfe", 'c"><img src=x onerror=alert(1)>')

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.folder / "b<script>alert(1)<").mkdir()
        cls.recording = cls.record("run", "--stacks", "--", WRITER, *cls.NAMES)
        cls.paths = [f"{cls.folder}/{name}" for name in cls.SHOWN]

    def setUp(self):
        self.show(self.recording)

    def test_figures_equal_the_json_and_the_arithmetic(self):
        self.assert_equal_to_json()
        written = {row["File"]: row["Written"] for row in self.rows("files")}
        self.assertEqual(written, dict(zip(self.paths, (100_000, 200_000, 300_000, 400_000), strict=True)))
        heat = self.data()["heat"]
        self.assertEqual([sum(int(cell[key]) for cell in heat) for key in ("read", "written")], [5000, 1_000_000])
        self.assertEqual(self.read_chart("sizes", 0, "ArrowDown", "ArrowDown"), "≤ 10 KiB: 1 call, 100%")
        self.assertEqual(self.read_chart("sizes", 1), "≤ 100 B: 20,000 calls, 100%")

    def test_lines_and_states(self):
        source = Path(__file__).with_name("writer.c").read_text().splitlines()
        line = 1 + next(index for index, text in enumerate(source) if "write(file" in text)
        (site,) = [row for row in self.rows("sites") if row["Line"].endswith(f"writer.c:{line}")]
        self.assertEqual((site["In function"], site["Calls"], site["Bytes"]), ("main", 20_000, 1_000_000))
        self.assert_adds_up("sites", "Summed time", sum(ns(row["seconds"]) for row in self.json("sites")["sites"]))
        (state,) = self.rows("regions")
        (expected,) = self.json("regions")["regions"]
        self.assertEqual((state["State"], state["Entered"]), ("<b>saving</b>", 4))
        self.assertEqual(state["Time"], ns(expected["seconds"]))

    def test_users_text_stays_text(self):
        self.assertEqual(self.browser.each("h1"), [" ".join([str(WRITER), *self.SHOWN])])
        self.assertEqual(self.browser.each("img, b"), [])
        self.assertEqual(len(self.browser.each("script", "node.type")), 3)

    def test_the_policy_forbids_fetching(self):
        (self.folder / "other.js").write_text("window.hasRun = true")
        self.browser.evaluate(
            "document.head.append(Object.assign(document.createElement('script'), {src: 'other.js'}))"
        )
        while not self.browser.complaints() and not self.browser.evaluate("window.hasRun"):
            pass
        self.assertIn("Content Security Policy", str(self.browser.complaints()))
        self.assertIsNone(self.browser.evaluate("window.hasRun"))
        self.show(self.recording)

    def test_sorting_from_the_keyboard(self):
        self.focus("#files input")
        self.browser.press("Tab", "Enter")
        self.assertEqual(self.column("files", "File"), sorted(self.paths))
        self.browser.press("Tab", "Tab", "Tab", "Tab", " ")
        self.assertEqual(self.column("files", "Written"), [400_000, 300_000, 200_000, 100_000])
        self.browser.press("Enter")
        self.assertEqual(self.column("files", "Written"), [100_000, 200_000, 300_000, 400_000])
        self.assertEqual(self.browser.each("#files [aria-sort=ascending]"), ["Written"])

    def test_filtering_from_the_keyboard(self):
        self.focus("#files input")
        self.browser.press(*"<SCRIPT")
        self.assertCountEqual(self.column("files", "File"), self.paths[:2])
        self.assertEqual([row["Written"] for row in self.rows("files", "tfoot")], [300_000, 1_000_000])
        self.browser.press("?")
        self.assertEqual(self.rows("files"), [])
        self.assertIn("0 of 4 files match", self.text("files"))

    def test_tab_reaches_every_control_and_chart(self):
        stops = "[...document.querySelectorAll('a, input, button:not([hidden]), svg, summary')]"
        for index in range(self.browser.evaluate(f"{stops}.length")):
            self.browser.press("Tab")
            self.assertEqual(self.browser.evaluate(f"{stops}.indexOf(document.activeElement)"), index)

    def test_files_that_are_filtered_out_still_count(self):
        self.show(self.recording, "--exclude", "*script*", "--per-rank")
        self.assertEqual(self.column("files", "Process"), [0, 0])
        self.assertIn("2 files left out by --include or --exclude", self.text("files"))
        self.assert_adds_up("files", "Written", 1_000_000)

    def test_dark_is_for_screens_only(self):
        background = "getComputedStyle(document.body).backgroundColor"
        self.assertEqual(self.browser.evaluate(background), "rgb(255, 255, 255)")
        self.browser.emulate("dark")
        self.assertNotEqual(self.browser.evaluate(background), "rgb(255, 255, 255)")
        self.browser.emulate("dark", "print")
        self.assertEqual(self.browser.evaluate(background), "rgb(255, 255, 255)")


class Parallel(PageCase):
    def test_an_mpi_job(self):
        self.show(self.record("run", "--", *mpirun(3), RING))
        self.assert_equal_to_json()
        report = self.json("mpi")
        self.assertCountEqual(
            [[row[title] for title in ("Function", "Calls", "Sent", "Summed time")] for row in self.rows("mpi")],
            [[row["function"], row["calls"], row["bytes_sent"], ns(row["seconds"])] for row in report["functions"]],
        )
        for bar, rank in zip(self.data()["times"], report["ranks"], strict=True):
            io = sum(int(bar[part]) for part in ("reads", "writes", "metadata", "syncs", "mpi_io"))
            self.assertEqual((io, int(bar["mpi"])), (ns(rank["io_seconds"]), ns(rank["mpi_seconds"])))
            self.assertEqual(bar["rest"] and int(bar["rest"]), rank["compute_seconds"] and ns(rank["compute_seconds"]))
        self.assertEqual(self.read_chart("mpi", 0), "Rank 0 to rank 0: nothing")
        self.assertEqual(self.read_chart("mpi", 0, "ArrowRight"), "Rank 0 to rank 1: 2.93 KiB in 3 messages")
        self.assertEqual(self.read_chart("mpi", 0, "ArrowDown", "End"), "Rank 1 to rank 2: 5.86 KiB in 3 messages")
        self.assertEqual(len(self.browser.each("#mpi .mark")), 3)


class Sparse(PageCase):
    def test_without_io_the_notes_say_why_there_are_no_sections(self):
        self.show(self.record("idle", "--", "true"))
        self.assertEqual(self.browser.each("main > section", "node.id"), ["findings", "time", "processes", "notes"])
        self.assertEqual(len(self.browser.each("nav a")), 4)
        for words in ("No bytes", "No POSIX", "No file", "No MPI call", "--stacks", "states.h"):
            self.assertIn(words, self.text("notes"))

    def test_without_a_clock_no_time_is_shown(self):
        self.show(self.record("untimed", "--level", "count", "--", WRITER, "line\nbreak\u202e"))
        self.assertEqual(self.text("notes").count("no clock is read"), 2)
        (file,) = self.rows("files")
        self.assertNotIn("Summed time", file)
        self.assertEqual((file["File"], file["Written"]), (f"{self.folder}/line\\x0abreak\\xe2\\x80\\xae", 100_000))

    def test_what_was_not_counted_is_not_zero(self):
        self.show(self.record("off", "--level", "none", "--", WRITER, "out"))
        self.assertEqual(self.browser.each("#key-figures .value")[-2:], ["unknown", "unknown"])
        self.assertIn("No call was counted", self.text("notes"))

    def test_a_trace_without_counters_does_not_call_its_writes_streams(self):
        recording = self.record("traced", "--level", "log", "--", WRITER, "out")
        output_of(IOGAUGE, "export", recording, "--to", "clog2", "-o", self.folder / "log")
        self.show(self.folder / "log")
        self.assertIn("Left out: 2,001 calls whose sizes only the trace holds", self.text("notes"))


class Large(PageCase):
    RANKS, FILES, PATH_LENGTH = 10_000, 20_000, 1200

    def test_the_page_stays_small_and_adds_up(self):
        ranks, files = self.RANKS, self.FILES
        page = output_of(BUILD / "tests/command/html/invent_job", str(ranks), str(files), str(self.PATH_LENGTH))
        self.assertLess(len(page), 5_000_000)
        self.open(page)
        data = self.data()

        folded = files - (len(data["files"]) - 1)
        self.assertIn(f"{folded:,} files that cost less are folded", self.text("files"))
        self.assert_adds_up("files", "Written", files * (files + 1) // 2)
        self.assert_adds_up("files", "Opens", files)
        self.assert_adds_up("sites", "Calls", 3000)
        self.assert_adds_up("regions", "Entered", 3000)
        self.assertIn("more are left out", self.text("notes"))

        self.assertIn(f"{files - len(data['folders']) + 3:,} folders that cost less are folded", self.text("folders"))
        top, *inside = self.column("folders", "Files")
        self.assertEqual((top, sum(inside), self.rows("folders", "tfoot")[0]["Files"]), (files, files, files))
        self.assertEqual(self.column("processes", "Written")[0], ranks * (ranks + 1) // 2)
        self.assertEqual(sum(row.get("folded", 1) for row in data["processes"]), ranks)

        # The last by time is the first by bytes.
        self.focus("#files thead button", self.browser.each("#files thead th").index("Written"))
        self.browser.press("Enter")
        self.assertEqual(self.column("files", "Written")[:2], [files, files - 1])
        self.focus("#files .tools button")
        self.browser.press("Enter")
        self.assertEqual(len(self.rows("files")), 212)
        self.assert_adds_up("files", "Opens", files)

        self.focus("#exact")
        self.browser.press(" ")
        self.assertIn("9,223,372,036,854,775,809 B", self.text("files"))

        for section in ("time", "heat", "mpi"):
            self.assertRegex(self.text(section), r"10,000 ranks are folded into \w+ of 256")
        self.assertEqual(sum(int(cell["written"]) for cell in data["heat"]), ranks * (ranks + 1) // 2)
        self.assertEqual(sum(int(bar["writes"]) for bar in data["times"]), 1000 * ranks * (ranks + 1) // 2)
        self.assertEqual(sum(int(cell["bytes"]) for cell in data["matrix"]), ranks * 64 * 8)
        self.assertIn("on rank 9999", self.text("key-figures"))
        self.assertIn("Ranks 256–511: writes 385 µs", self.read_chart("time", 0, "ArrowDown"))


@pytest.mark.full
class Million(Large):
    FILES, PATH_LENGTH = 1_000_000, 200


class Imported(PageCase):
    def test_a_log_of_messages_alone_has_no_time_in_mpi(self):
        self.show(DATA / "clog2/user.clog2")
        self.assertEqual([(bar["mpi"], bar["reads"]) for bar in self.data()["times"]], [(None, None)] * 2)
        self.assertIn(" MPI unknown", self.read_chart("time", 0))
        self.assertIn("the time in MPI is unknown", self.text("time"))
        self.assertIn("imported from clog2", self.text("facts"))


class ImportedFromDarshan(PageCase):
    @classmethod
    def setUpClass(cls):
        cls.samples = darshan_samples()
        super().setUpClass()

    def test_darshan_logs(self):
        for name in ("v3.41-serial", "v3.41-mpi", "v3.21-heatmap", "v3.41-partial", "v3.10-vpic"):
            with self.subTest(name):
                self.show(self.samples / f"{name}.darshan")
                self.assert_equal_to_json()
        self.assertIn("the bar is the mean of 2,048 ranks", self.text("time"))
        self.assertIn("This is an estimate", self.text("heat"))
