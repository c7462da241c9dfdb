"""Makes pages, and reads them as a person would see them."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from browser import DESKTOP, Browser
from harness import BUILD, IOGAUGE

# Gives a row's texts, with each figure's exact number in place of its rounded one.
FIGURES = """Array.from(node.cells, cell => {
    const figure = cell.querySelector('data');
    return figure ? cell.textContent.replace(figure.textContent, figure.value) : cell.textContent;
})"""
# Gives the text of whatever reaches out of the window or is drawn smaller than 11 pixels.
ILLEGIBLE = """Array.from(document.querySelectorAll('svg text, th, td, dd, .readout')).filter(node => {
    const {left, right} = node.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(node).fontSize) * (node.ownerSVGElement?.getScreenCTM().a ?? 1);
    return left < 0 || right > document.documentElement.clientWidth || size < 11;
}).map(node => node.textContent)"""
RING = BUILD / "tests/command/html/ring"
WRITER = BUILD / "tests/command/html/writer"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr.decode(errors='replace')}")
    return done.stdout


def ns(seconds):
    return "unknown" if seconds is None else round(seconds * 1e9)


def seen(figure):
    """Returns the number that a lower bound starts from."""
    return 0 if figure == "unknown" else int(str(figure).removeprefix("≥ "))


class PageCase(unittest.TestCase):
    """No test may leave a complaint in the console, or a request for anything but the page."""

    browser = None
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        if not PageCase.browser:
            PageCase.browser = Browser()
            unittest.addModuleCleanup(PageCase.browser.close)
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name).resolve()

    @classmethod
    def record(cls, name, *arguments):
        output_of(IOGAUGE, "run", "-q", "-o", name, *arguments, cwd=cls.folder)
        return cls.folder / name

    def show(self, source, *options, size=DESKTOP):
        self.source = source
        self.open(output_of(IOGAUGE, "report", source, "--format", "html", *options), size)

    def open(self, content, size=DESKTOP):
        page = self.folder / "page.html"
        page.write_bytes(content)
        self.browser.open(page, size)
        self.assert_quiet()
        self.assertEqual(self.browser.each("main > section", "node.id")[-1], "notes")
        self.assertEqual(self.browser.evaluate(ILLEGIBLE), [])
        self.assertNotRegex(self.browser.evaluate("document.body.innerText"), r"\b(NaN|undefined|null|Infinity)\b")

    def assert_quiet(self):
        self.assertEqual(self.browser.complaints(), [])
        requests = [url for url in self.browser.requests() if not url.startswith("data:")]
        self.assertEqual(requests, [(self.folder / "page.html").as_uri()])

    def tearDown(self):
        # After a test that was skipped, the browser may still show another class's page.
        if (self.folder / "page.html").exists():
            self.assert_quiet()

    def json(self, view, *options):
        return json.loads(output_of(IOGAUGE, "report", self.source, "--format", "json", "--view", view, *options))

    def text(self, section):
        return self.browser.evaluate(f"document.getElementById('{section}').innerText")

    def rows(self, section, part="tbody"):
        """Each by its column's title, with figures as numbers."""
        titles = self.browser.each(f"#{section} thead th")
        return [
            {title: int(cell) if cell.isdigit() else cell for title, cell in zip(titles, cells, strict=True)}
            for cells in self.browser.each(f"#{section} {part} tr", FIGURES)
        ]

    def key_figures(self):
        pairs = self.browser.each(
            "#key-figures dt", "[node.textContent, node.nextSibling.querySelector('data')?.value]"
        )
        return {name: value and int(value) for name, value in pairs}

    def column(self, section, title):
        return [row[title] for row in self.rows(section)]

    def focus(self, selector, index=0):
        self.browser.evaluate(f"document.querySelectorAll({json.dumps(selector)})[{index}].focus()")

    def filter(self, section, text):
        self.focus(f"#{section} input")
        self.browser.evaluate("document.activeElement.select()")
        self.browser.call("Input.insertText", text=text)

    def read_chart(self, section, index, *keys):
        self.focus(f"#{section} svg", index)
        self.browser.press(*keys)
        return self.browser.each(f"#{section} .readout")[index]

    def data(self):
        """What the charts are drawn from."""
        return json.loads(self.browser.each("#data")[0])

    def assert_adds_up(self, section, title, total):
        *parts, last = self.rows(section) + self.rows(section, "tfoot")
        self.assertEqual((sum(row[title] for row in parts), last[title]), (total, total))

    def assert_equal_to_json(self):
        report = self.json("files")
        (totals,) = report["totals"]
        self.assertCountEqual(
            [(row["Operation"], seen(row["Calls"]), seen(row["Summed time"])) for row in self.rows("operations")],
            [
                (row["operation"], row["calls"], ns(row["seconds"] or 0))
                for row in self.json("operations")["operations"]
                if row["calls"] or row["seconds"]
            ],
        )
        figures = self.key_figures()
        self.assertEqual(figures["Elapsed"], ns(totals["elapsed_seconds"]))
        self.assertEqual((figures["Read"] or 0, figures["Written"]), (totals["bytes_read"], totals["bytes_written"]))
        for verb in ("read", "write"):
            self.assertEqual(figures.get(f"{verb.title()} bandwidth"), totals[f"{verb}_bytes_per_second"])
        for section in ("filesystems", "folders"):
            self.assertEqual(seen(self.rows(section, "tfoot")[-1]["Written"]), totals["bytes_written"])

        fields = {"Read": "bytes_read", "Written": "bytes_written", "Reads": "reads", "Writes": "writes"}
        files = {file["path"]: file for file in report["files"]}
        self.assertEqual(len(self.rows("files")), min(12, len(files)))
        for row in self.rows("files"):
            file = files[row["File"]]
            self.assertEqual((seen(row["Summed time"]), row["Opens"]), (ns(file["seconds"]), file["opens"]))
            self.assertEqual([row[title] for title in fields], [file[field] for field in fields.values()])
        for title, field in fields.items():
            self.assert_adds_up("files", title, sum(file[field] for file in files.values()))

        # The JSON report has no heat map, and so no note on it.
        notes = [note for note in self.browser.each("#notes li") if "heat map" not in note]
        self.assertEqual(notes, [note.replace("`", "") for note in report["notes"]])
        findings = self.json("findings")["findings"]
        self.assertEqual(
            self.browser.each(
                ".findings li", "[node.querySelector('h3').textContent, node.querySelector('data').value]"
            ),
            [[found["title"][0].upper() + found["title"][1:], str(ns(found["seconds"]))] for found in findings],
        )
