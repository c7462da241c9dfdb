"""The HTML page of `iogauge jobs report`."""

import shutil

import pytest
from browser import DESKTOP, PHONE
from harness import IOGAUGE
from pages import PageCase, output_of

pytestmark = pytest.mark.needs("HTML report (D3)", "database of jobs (SQLiteCpp)")


class ManyJobs(PageCase):
    def test_each_table_has_its_sums_and_a_programs_name_stays_text(self):
        name = "<img src=x onerror=alert(1)><!--"
        shutil.copy("/usr/bin/dd", self.folder / name)
        for number, (program, size) in enumerate((("dd", 100), ("dd", 20), (f"./{name}", 3000))):
            # At this level no time is known, which gives the page its notes.
            words = [program, "if=/dev/zero", "of=data", f"bs={size}", "count=1", "status=none"]
            self.record(f"job{number}", "--level=count", "--", *words)
        output_of(IOGAUGE, "jobs", "add", ".", cwd=self.folder)
        for size in (PHONE, DESKTOP):
            self.open(output_of(IOGAUGE, "jobs", "report", "--format=html", cwd=self.folder), size)
        self.assertEqual({row["Program"]: row["Written"] for row in self.rows("programs")}, {name: 3000, "dd": 120})
        self.assertEqual(sorted(self.column("jobs", "Written")), [20, 100, 3000])
        self.assertEqual(self.column("users", "Jobs"), [3])
        self.assertIn("3 jobs of 1 user", self.browser.each("h1")[0])
