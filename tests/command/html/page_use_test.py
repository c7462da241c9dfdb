"""Reading the HTML report on a phone and on a desktop, by touch, pointer and keyboard."""

import pytest
from browser import DESKTOP, PHONE
from harness import BUILD, mpirun
from pages import ILLEGIBLE, RING, WRITER, PageCase, output_of

pytestmark = pytest.mark.needs("HTML report (D3)", "openmpi")


class Ring(PageCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.recording = cls.record("run", "--", *mpirun(3), RING)

    def test_a_phone_shows_every_figure_under_its_title(self):
        self.show(self.recording, size=PHONE)
        self.browser.touch(self.browser.place_of("#exact"))
        self.assertIn("6,000 B", self.text("files"))
        self.assertEqual(self.browser.evaluate(ILLEGIBLE), [])
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 390)
        titles = self.browser.each("#files tbody td", "getComputedStyle(node, '::before').content")
        self.assertEqual(titles, [f'"{title} "' for title in self.browser.each("#files thead th")[1:]])

    def test_charts_and_tables_follow_the_window(self):
        self.show(self.recording)
        for size in (PHONE, (620, 800), DESKTOP):
            self.browser.resize(size)
            self.browser.next_frame()
            self.assertEqual(self.browser.evaluate(ILLEGIBLE), [])
            self.assertEqual(self.browser.each("#time svg", "Math.round(10 * node.getScreenCTM().a)"), [10])
        self.assertEqual(self.browser.each(".stacked"), [])

    def test_a_tap_reads_what_is_under_the_finger(self):
        self.show(self.recording, size=PHONE)
        self.browser.touch(self.browser.place_of("#time .mark.mpi", 2))
        self.assertRegex(self.browser.each("#time .readout")[0], r"^Rank 2 \(ring\): ")
        self.browser.touch(self.browser.place_of("#mpi .mark", 2))
        self.assertEqual(self.browser.each("#mpi .readout"), ["Rank 2 to rank 0: 8.79 KiB in 3 messages"])
        self.assertEqual(self.browser.each("#time .readout"), [""])
        self.browser.touch(self.browser.place_of("#heat .ground", across=0.5, down=0.9))
        self.assertRegex(self.browser.each("#heat .readout")[-1], r"^Rank 2, from [1-9]")

    def test_a_finger_can_be_drawn_along_a_chart(self):
        self.show(self.recording, size=PHONE)
        self.browser.touch(*(self.browser.place_of("#mpi .ground", across=share) for share in (0.1, 0.5, 0.9)))
        self.assertEqual(self.browser.each("#mpi .readout"), ["Rank 1 to rank 2: 5.86 KiB in 3 messages"])

    def test_a_readout_is_in_the_window_wherever_its_chart_was(self):
        self.show(self.recording)
        for index in range(len(self.browser.each("svg"))):
            figure = f"document.querySelectorAll('figure')[{index}]"
            # Only the top of the chart is in the window, which a browser takes for enough.
            self.browser.evaluate(
                f"""{{const stops = [...document.querySelectorAll('a, input, button, svg, [tabindex="0"]')]
                    .filter(node => node.checkVisibility());
                stops[stops.indexOf({figure}.querySelector('svg')) - 1].focus();
                scrollBy(0, {figure}.getBoundingClientRect().top - 720)}}"""
            )
            self.browser.next_frame()
            box = self.browser.evaluate(f"{figure}.getBoundingClientRect().toJSON()")
            self.browser.point_at({"x": box["x"] + 100, "y": box["y"] + 60})
            self.assert_readout_shows(index)
            self.browser.point_at({"x": 0, "y": 0})
            self.browser.press("Tab")
            self.assert_readout_shows(index)
            self.assertLessEqual(self.browser.each("figure", "node.getBoundingClientRect().bottom")[index], 800)

    def assert_readout_shows(self, index):
        box = self.browser.each(".readout", "node.getBoundingClientRect().toJSON()")[index]
        self.assertNotEqual(self.browser.each(".readout")[index], "")
        self.assertTrue(0 <= box["top"] < box["bottom"] <= 800.5, box)


class Many(PageCase):
    def test_a_phone_shows_the_charts_of_many_ranks(self):
        self.open(output_of(BUILD / "tests/command/html/invent_job", "10000", "20", "1200"), PHONE)
        self.assertLess(max(self.browser.each("tr", "node.offsetHeight")), 300)


class Filter(PageCase):
    COMPOSED, DECOMPOSED = "\u00e9t\u00e9", "e\u0301te\u0301"
    FOLDERS = ("run 1", "run 2", "run 10", "rerun 1", COMPOSED, DECOMPOSED, "ete", "a+b (c)")

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for name in cls.FOLDERS:
            (cls.folder / name).mkdir()
        cls.recording = cls.record("recording", "--", WRITER, *(f"{name}/part-1.dat" for name in cls.FOLDERS))

    def setUp(self):
        self.show(self.recording)

    def assert_finds(self, text, *folders):
        self.filter("files", text)
        self.assertCountEqual([path.split("/")[-2] for path in self.column("files", "File")], folders, text)

    def test_words_that_stand_together_are_a_phrase(self):
        self.assert_finds("run 1", "run 1")
        self.assert_finds("Run 10", "run 10")
        self.assert_finds("a+b (c)", "a+b (c)")

    def test_other_words_match_in_any_order(self):
        self.assert_finds(".dat rerun", "rerun 1")
        self.assertIn("1 of 8 files match “.dat” and “rerun”", self.text("files"))

    def test_quotes_ask_for_a_phrase(self):
        for text in ('"run 1"', "“run 1”", '"run 1', '.dat "run 1"'):
            self.assert_finds(text, "run 1")
        self.assert_finds('"1 run"')
        self.assert_finds('"', *self.FOLDERS)

    def test_both_forms_of_an_accent_match(self):
        for text in (self.COMPOSED, self.DECOMPOSED, self.DECOMPOSED.upper(), f'"{self.COMPOSED}"'):
            self.assert_finds(text, self.COMPOSED, self.DECOMPOSED)


class Signatures(PageCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.recording = cls.record("run", "--stacks", "--", BUILD / "tests/command/html/archive")

    def test_a_long_signature_is_short_until_it_is_asked_for(self):
        names = [f"store::Archive<…>::{name}(…) const more" for name in ("save", "operator<<", "operator()")]
        for size in (DESKTOP, PHONE):
            self.show(self.recording, size=size)
            self.assertCountEqual([name for name in self.column("sites", "In function") if name != "main"], names)
            # A row also holds the source file's path, whose length depends on where the project lies.
            heights = self.browser.each("#sites tbody tr", "node.offsetHeight")
            self.assertLess(max(heights) - min(heights), 80)
            self.assertIn(f" in {names[0]}", self.text("findings"))
        self.filter("sites", "Archive<…>::save")
        self.browser.touch(self.browser.place_of("#sites td button"))
        (whole,) = self.column("sites", "In function")
        self.assertRegex(whole, r"^store::Archive<std::map<std::__cxx11::basic_string<char.* const&\) const less$")
        self.assertEqual(self.browser.evaluate(ILLEGIBLE), [])
        self.browser.press("Enter")
        self.assertEqual(self.column("sites", "In function"), names[:1])
