"""The folders, file systems, processes, operations and timeline on the HTML page, against arithmetic."""

import tempfile
from pathlib import Path

import pytest
from browser import PHONE
from harness import run
from pages import ILLEGIBLE, WRITER, PageCase, ns

pytestmark = pytest.mark.needs("HTML report (D3)", "openmpi")


def mount_of(path):
    return run("stat", "--format=%m", path).stdout.strip()


class Workflow(PageCase):
    """Each writer writes 100,000 bytes to its first file and 200,000 to its second, and reads 5,000."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.other = Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        for name in ("out/deep/er", "out/logs"):
            (cls.folder / name).mkdir(parents=True)
        (cls.folder / "writer").symlink_to(WRITER)
        cls.inner = f"./writer out/logs/c; ./writer {cls.other}/d; exit 3"
        cls.recording = cls.record(
            "run", "--", "sh", "-c", f"./writer out/a out/deep/er/b; sh -c '{cls.inner}'; exit 0"
        )

    def setUp(self):
        # A shell also looks at the folders that its environment names.
        self.filters = ("--include", self.folder / "out", "--include", self.other)
        self.show(self.recording, *self.filters)

    def folders(self):
        return {row["Folder"]: row["Written"] for row in self.rows("folders")}

    def branch(self, section, ending):
        names = self.browser.each(f"#{section} .branch")
        return f"#{section} .branch", next(index for index, name in enumerate(names) if name.endswith(ending))

    def test_folders_open_and_close_from_the_keyboard(self):
        out, other = f"{self.folder}/out/"[1:], f"{self.other}/"[1:]
        closed = {"/": 500_000, out: 400_000, other: 100_000}
        opened = closed | {"deep/er/": 200_000, "logs/": 100_000, "Directly in it": 100_000}
        self.assertEqual(self.folders(), opened)
        self.focus(*self.branch("folders", "out/"))
        for key, expected in (("Enter", closed), (" ", opened), ("ArrowLeft", closed), ("ArrowRight", opened)):
            self.browser.press(key)
            self.assertEqual(self.folders(), expected, key)
        self.browser.press("ArrowLeft", "ArrowLeft", "ArrowLeft")
        self.assertEqual(self.folders(), {"/": 500_000})
        self.assertEqual(self.browser.evaluate("document.activeElement.ariaExpanded"), "false")
        self.assertEqual([row["Written"] for row in self.rows("folders", "tfoot")], [500_000])

    def test_folders_open_and_close_by_touch(self):
        self.show(self.recording, *self.filters, size=PHONE)
        for is_shown in (False, True):
            self.browser.touch(self.browser.place_of(*self.branch("folders", "out/")))
            self.assertEqual("logs/" in self.folders(), is_shown)
            self.assertEqual(self.browser.evaluate(ILLEGIBLE), [])

    def test_a_filter_counts_no_folder_twice(self):
        self.show(self.recording)
        self.filter("folders", "/out")
        self.assertEqual(next(iter(self.folders().items())), (f"{self.folder}/out/", 400_000))
        self.assertEqual([row["Written"] for row in self.rows("folders", "tfoot")], [400_000, 500_000])

    def test_a_step_includes_those_that_it_started(self):
        rows = self.rows("processes")
        self.assertEqual(
            [(row["Command"].split(" process ")[0], row["Written"], row["Read"]) for row in rows[1:]],
            [
                ("./writer out/a out/deep/er/b", 300_000, 5000),
                (f"sh -c {self.inner}", 200_000, 10_000),
                ("./writer out/logs/c", 100_000, 5000),
                (f"./writer {self.other}/d", 100_000, 5000),
                ("Itself", 0, 0),
                ("Itself", 0, 0),
            ],
        )
        self.assertEqual((rows[0]["Written"], self.rows("processes", "tfoot")[0]["Written"]), (500_000, 500_000))
        self.assertEqual(self.browser.each("#processes .alert"), ["exit status 3, by _exit"])
        (step,) = [row for row in self.json("summary")["processes"] if row["command"] == "./writer out/logs/c"]
        self.assertEqual(
            [rows[3][title] for title in ("Start", "Elapsed", "CPU")],
            [ns(step[name]) for name in ("start", "elapsed_seconds", "cpu_seconds")],
        )

    def test_a_bar_is_as_long_as_its_process_lived(self):
        parts = ("reads", "writes", "metadata", "syncs", "rest")
        self.assertEqual(
            [sum(int(bar[part]) for part in parts) for bar in self.data()["times"]],
            [ns(process["elapsed_seconds"]) for process in self.json("summary")["processes"]],
        )

    def test_file_systems_and_their_timeline(self):
        expected = {mount_of(self.folder): 400_000, "/dev/shm": 100_000}
        shown = {row["Mount"].split()[0]: row["Written"] for row in self.rows("filesystems") if row["Written"]}
        self.assertEqual(shown, expected)

        data = self.data()
        names = [series["name"] for series in data["timeline_series"]]
        for mount, written in expected.items():
            cells = [cell for cell in data["timeline"] if names[cell["series"]] == mount]
            self.assertEqual(sum(int(cell["written"]) for cell in cells), written)
        (totals,) = self.json("summary")["totals"]
        self.assertEqual(sum(int(cell["metadata"]) for cell in data["timeline"]), totals["metadata_calls"])
        for index, text in enumerate((r"[\d.]+ K?i?B", r"[\d.]+ K?i?B", r"\d+ calls?")):
            mark = f"#heat figure:nth-of-type({index + 1}) .mark.system-{names.index('/dev/shm')}"
            self.browser.point_at(self.browser.place_of(mark))
            self.assertRegex(self.browser.each("#heat .readout")[index], rf"^From .* · /dev/shm: {text}")

    def test_operations_and_bandwidth(self):
        self.show(self.recording)
        self.assert_equal_to_json()
        rows = {row["Operation"]: row for row in self.rows("operations")}
        self.assertEqual([rows["write"][title] for title in ("Calls", "Failed", "Bytes")], [10_000, 0, 500_000])
        self.assertEqual((rows["read"]["Calls"], rows["open"]["Calls"], rows["open"]["Bytes"]), (3, 7, ""))
        self.assertRegex(rows["write"]["Median"], r"^~\d+$")
        self.assertRegex(self.text("key-figures"), r"Write bandwidth\s+[\d.,]+ [KMG]iB/s")


class ManyFolders(PageCase):
    def test_further_folders_are_summed_until_they_are_asked_for(self):
        script = "for n in $(seq 30); do mkdir -p d/$n; echo > d/$n/new; done; mv d/1/new d/1/final"
        self.show(self.record("run", "--", "sh", "-c", script), "--include", f"{self.folder}/d")
        self.assertEqual(self.column("folders", "Written")[:14], [30, *[1] * 12, 18])
        self.focus("#folders tbody .link")
        self.browser.press("Enter")
        self.assertEqual(self.column("folders", "Written")[:31], [30, *[1] * 30])
        self.assertEqual(self.browser.evaluate("document.activeElement.sectionRowIndex"), 13)
        self.filter("files", "final")
        self.assertEqual(self.column("files", "File"), [f"{self.folder}/d/1/new → {self.folder}/d/1/final"])
