"""What the input does not tell is never shown as an exact number on the HTML page."""

import re

import pytest
from harness import BUILD, DATA, darshan_samples
from pages import PageCase

pytestmark = pytest.mark.needs("HTML report (D3)", "openmpi")


class Sums(PageCase):
    def test_a_sum_of_unknown_bytes(self):
        self.show(DATA / "clog2/mpi.clog2")
        hidden, total = self.rows("mpi", "tfoot")
        self.assertEqual((hidden["Sent"], hidden["Received"], hidden["Calls"]), ("≥ 52", "unknown", 22))
        self.assertEqual((total["Sent"], total["Received"]), ("≥ 176", "≥ 176"))
        self.filter("mpi", "MPI_File")
        self.assertEqual(self.rows("mpi", "tfoot")[0]["Sent"], "unknown")
        self.filter("mpi", "MPI_Sendrecv")
        self.assertEqual(self.rows("mpi", "tfoot")[0]["Sent"], 32)

    def test_a_file_written_through_mmap(self):
        self.show(self.record("run", "--", BUILD / "tests/command/html/archive"))
        written = {row["File"]: row["Written"] for row in self.rows("files")}
        self.assertEqual(written, {f"{self.folder}/small": 300_002, f"{self.folder}/mapped": "unknown"})
        self.assertEqual(self.rows("files", "tfoot")[0]["Written"], "≥ 300002")
        for section in ("folders", "filesystems", "processes"):
            self.assertEqual(self.column(section, "Written"), ["≥ 300002"])
        self.assertRegex(self.text("key-figures"), r"Written\s+≥ 293(\.0)? KiB")


class Darshan(PageCase):
    @classmethod
    def setUpClass(cls):
        cls.samples = darshan_samples()
        super().setUpClass()

    def test_a_negative_time(self):
        """darshan-parser gives <STDERR> a STDIO_F_WRITE_TIME of -2662.746634."""
        self.show(self.samples / "v3.10-vpic.darshan")
        files = {row["File"]: row for row in self.rows("files")}
        self.assertEqual((files["<STDERR>"]["Summed time"], files["<STDERR>"]["Written"]), ("unknown", 3029))
        self.assertIsInstance(files["<STDOUT>"]["Summed time"], int)
        for section in ("files", "folders", "filesystems", "operations"):
            self.assertRegex(self.rows(section, "tfoot")[0]["Summed time"], "^≥ 100408")

    def test_the_heat_map_has_the_bins_of_the_log(self):
        self.show(self.samples / "v3.21-heatmap.darshan")
        expected = {}
        pattern = r"^HEATMAP\t(\d+)\t\d+\tHEATMAP_(READ|WRITE)_BIN_(\d+)\t([1-9]\d*)\theatmap:(?:POSIX|STDIO)"
        for rank, way, column, size in re.findall(pattern, (self.samples / "v3.21-heatmap.txt").read_text(), re.M):
            place = (int(rank), int(column), "read" if way == "READ" else "written")
            expected[place] = expected.get(place, 0) + int(size)
        cells = {
            (cell["row"], cell["column"], way): int(cell[way])
            for cell in self.data()["heat"]
            for way in ("read", "written")
            if cell[way] != "0"
        }
        self.assertEqual(cells, expected)
        for across, text in ((0.05, "from 0 s to 100 ms: 16 MiB"), (0.15, "from 100 ms to 200 ms: 0 B")):
            self.browser.point_at(self.browser.place_of("#heat .ground", across=across, down=0.01))
            self.assertIn(f"Rank 0, {text} read", self.browser.each("#heat .readout"))
