"""The table of Lustre layouts on the HTML page."""

import pytest
from harness import IOGAUGE, darshan_samples
from pages import PageCase, output_of

pytestmark = pytest.mark.needs("HTML report (D3)")


class Stripes(PageCase):
    def load(self, name):
        page = self.folder / "page.html"
        page.write_bytes(output_of(IOGAUGE, "report", darshan_samples() / f"{name}.darshan", "--format", "html"))
        self.browser.open(page)

    def test_a_log_with_layouts_has_the_table(self):
        self.load("v3.21-ior-hdf5")
        (row,) = self.rows("stripes")
        self.assertLessEqual({"/global/cscratch1/sd/ssnyder/test123.h5", 1048576, 106}, set(row.values()))

    def test_a_log_without_layouts_has_no_such_section(self):
        self.load("v3.41-mpi")
        self.assertEqual(self.browser.each("#stripes, nav a[href='#stripes']"), [])
