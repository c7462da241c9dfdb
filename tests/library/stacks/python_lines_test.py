"""Python's source lines. The expected lines are marked in workloads/script.py."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import from_conda_forge, run
from sites import SOURCES, SitesTest, site

pytestmark = pytest.mark.needs("libunwind", "libdw")

SYSTEM_PYTHON = Path("/usr/bin/python3")
UNREAD = "Python's frames were not read"


def frame(function, name):
    return "{} ({}:{})".format(function, *site(f"python {name}"))


class PythonTest(SitesTest):
    python = SYSTEM_PYTHON

    def script(self, way, options="--stacks", **variables):
        (self.dir / "data").unlink(missing_ok=True)
        self.measure(options, self.python, SOURCES / "script.py", way, **variables)

    def writes(self, name="data"):
        return [row for row in self.sites("--include", str(self.dir / name)) if row["operation"] == "write"]

    def summary(self):
        return " ".join(self.iogauge("report", self.recording).stdout.split())

    def assert_only_native_frames(self, **variables):
        self.script("threads", **variables)
        rows = self.writes()
        self.assertEqual(sum(int(row["calls"]) for row in rows), 25_000)
        self.assertEqual([row for row in rows if not row["file"] or row["file"].endswith(".py")], [])
        self.assertIn(UNREAD, self.summary())


class EachVersion:
    def test_each_call_is_at_its_line_in_the_script(self):
        self.script("known")
        rows = self.writes()
        self.assert_site(rows, "python leaf", "leaf", 5000, 5000)
        self.assert_site(rows, "python first of two", "known", 2000, 6000)
        self.assert_site(rows, "python second of two", "known", 2000, 8000)
        self.assert_site(rows, "python generator", "generate", 3, 15)
        self.assert_site(rows, "python coroutine", "wait", 1, 7)
        self.assertEqual(self.row_at("python constructor", rows)["bytes"], "200")
        self.assertEqual(len(rows), 6)
        self.assertEqual({row["file"] for row in rows}, {str(SOURCES / "script.py")})
        for name, file in (("python gzip", "packed"), ("python sqlite", "base")):
            self.assertEqual(int(self.row_at(name, self.writes(file))["bytes"]), (self.dir / file).stat().st_size)
        self.assertNotIn(UNREAD, self.summary())

    def test_folded_stacks_tell_the_ways_to_a_line_apart(self):
        self.script("known", "--stacks --level count")
        weights = self.folded("--include", str(self.dir / "data"))
        root = frame("<module>", "main")
        for way, calls in (("one way", 3000), ("another way", 2000)):
            frames = [root, frame("known", f"calls {way}"), frame(way.replace(" ", "_"), way), frame("leaf", "leaf")]
            self.assertEqual(weights[";".join([*frames, "write"])], calls, weights)
        (made,) = (stack for stack in weights if "__init__" in stack)
        self.assertEqual(made.split(";")[:-2], [root, frame("known", "construction")])

    def test_native_frames_lie_between_the_python_frames_that_they_join(self):
        self.script("callback", "--stacks=256 --level count")
        (stack,) = (stack for stack in self.folded("--include", str(self.dir / "data")) if stack.endswith(";write"))
        outer = re.escape(f"{frame('<module>', 'main')};{frame('callback', 'sort')}")
        inner = re.escape(f"{frame('compare', 'comparison')};{frame('leaf', 'leaf')}")
        self.assertRegex(stack, f"^{outer};.*ffi_call.*qsort.*;{inner};write$")

    def test_threads_have_their_own_lines(self):
        self.script("threads")
        rows = self.writes()
        self.assert_site(rows, "python worker", "work", 20_000, 120_000)
        self.assert_site(rows, "python leaf", "leaf", 5000, 5000)

    def test_worker_processes_have_lines_however_they_start(self):
        self.script("processes")
        self.assert_site(self.writes(), "python worker", "work", 15_000, 90_000)

    def test_code_at_the_address_of_freed_code_has_its_own_lines(self):
        self.script("compiled")
        found = sorted((row["file"], int(row["line"]), int(row["bytes"])) for row in self.writes())
        self.assertEqual(found, [("made.py", line, line) for line in range(1, 1001)])

    def test_lines_are_right_throughout_long_code(self):
        self.script("long_code")
        rows = self.writes()
        self.assertEqual([row["line"] for row in rows], [row["bytes"] for row in rows])
        self.assertEqual(len(rows), len(range(0, 600, 7)) + 1)

    def test_names_need_not_be_ascii(self):
        self.script("names")
        rows = self.writes()
        self.assertLessEqual({"é.py", "数据.py", "\U0001f40d.py"}, {row["file"] for row in rows})
        self.assertEqual([row["function"].split(".")[-1] for row in rows], ["größe"] * 4)

    def test_the_site_is_past_a_package_that_is_deeper_than_the_native_stack(self):
        packages = self.dir / "site-packages"
        packages.mkdir()
        (packages / "installed.py").write_text(
            "import os\ndef save(out, depth):\n    save(out, depth - 1) if depth else os.write(out, bytes(9))\n"
        )
        for options in ("--stacks", "--stacks=1"):
            self.script("package", options, PYTHONPATH=str(packages))
            self.assert_site(self.writes(), "python package", "package", 1, 9)

    def test_a_signal_handler_gets_no_python_line(self):
        for options in ("--stacks", "--stacks=1"):
            self.script("signals", options)
            rows = self.writes()
            self.assertGreaterEqual(sum(int(row["calls"]) for row in rows), 2000)
            self.assertEqual([row for row in rows if row["file"].endswith(".py")], [])

    def test_a_thread_that_has_left_the_interpreter_gets_no_python_line(self):
        self.script("abandoned")
        (row,) = (row for row in self.sites("--include", str(self.dir / "data")) if row["operation"] == "unlink")
        self.assertNotRegex(row["file"], r"^$|\.py$")

    def test_daemon_threads_may_still_read_at_exit(self):
        reads = 0
        for _ in range(10):
            self.script("daemons")
            rows = [row for row in self.sites("--include", "/dev/zero") if row["operation"] == "read"]
            lines = {(Path(row["file"]).name, int(row["line"])) for row in rows if row["file"].endswith(".py")}
            self.assertLessEqual(lines, {site("python daemon")})
            reads += len(lines)
        self.assertGreater(reads, 0)


class SystemPython(EachVersion, PythonTest):
    def test_a_trace_has_the_lines(self):
        self.script("threads", "--level all")
        self.iogauge("export", self.recording, "--to", "perfetto", "-o", "trace.json")
        events = json.loads((self.dir / "trace.json").read_text())["traceEvents"]
        sites = Counter(event.get("args", {}).get("site") for event in events)
        self.assertEqual(sites[f"{SOURCES / 'script.py'}:{site('python worker')[1]}"], 20_000)

    def test_a_finding_names_the_line(self):
        self.script("small_writes")
        findings = self.iogauge("report", self.recording, "--view", "findings").stdout
        self.assertIn("{}:{}".format(*site("python small writes")), findings)

    def test_code_from_the_command_line_has_lines(self):
        self.measure("--stacks", self.python, "-c", "import pathlib\npathlib.Path('data').write_text('abc')")
        self.assertEqual([(row["file"], row["line"], row["bytes"]) for row in self.writes()], [("<string>", "2", "3")])

    def test_the_variable_turns_the_lines_off(self):
        self.assert_only_native_frames(IOGAUGE_PYTHON_LINES="0")

    def test_an_interpreter_that_is_not_what_is_known_gets_native_frames_and_a_note(self):
        version = run(SYSTEM_PYTHON, "-c", "import sys; print(sys.version.split()[0])").stdout.strip()
        program = SYSTEM_PYTHON.read_bytes()
        self.assertIn(f"{version}\0".encode(), program)
        self.python = self.dir / "python3"
        # The first is too new. The others are known, but have other structures than this interpreter.
        for claimed in {"3.99.0", "3.9.0", "3.10.0", "3.14.0"} - {version[:4] + ".0"}:
            with self.subTest(claimed=claimed):
                other = claimed.ljust(len(version) + 1, "\0")
                self.python.write_bytes(program.replace(f"{version}\0".encode(), other.encode()))
                self.python.chmod(0o755)
                self.assert_only_native_frames()

    def test_trapped_calls_are_said_to_have_no_python_lines(self):
        self.script("names", "--stacks --trap")
        self.assertIn("some calls have no Python line", self.report())


@pytest.mark.full
class WithoutTheLock(PythonTest):
    def test_it_gets_native_frames_and_a_note(self):
        self.python = from_conda_forge("python-3.14t", "python-freethreading=3.14") / "bin/python3"
        self.assert_only_native_frames()


@pytest.mark.full
class CondaPython(PythonTest):
    version = ""

    def setUp(self):
        super().setUp()
        self.python = from_conda_forge(f"python-{self.version}", f"python={self.version}") / "bin/python3"


class Python38(EachVersion, CondaPython):
    version = "3.8"


class Python39(EachVersion, CondaPython):
    version = "3.9"


class Python310(EachVersion, CondaPython):
    version = "3.10"


class Python311(EachVersion, CondaPython):
    version = "3.11"


class Python312(EachVersion, CondaPython):
    version = "3.12"


class Python313(EachVersion, CondaPython):
    version = "3.13"


class Python314(EachVersion, CondaPython):
    version = "3.14"
