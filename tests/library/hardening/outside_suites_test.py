"""Other people's work gives the same results under `iogauge run` as bare."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from harness import IOGAUGE, SOURCE, Scratch

pytestmark = pytest.mark.full

SUITES = ["os", "io", "subprocess", "signal", "threading", "multiprocessing_fork", "multiprocessing_spawn"]
# Nothing that these tests do with sockets can leave the namespace.
OWN_NETWORK = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class Outside(Scratch):
    def monitor(self, level, name):
        return [IOGAUGE, "run", "-q", "-o", self.dir / f"{name}-{level}", "--level", level, "--"] if level else []


class Python(Outside):
    def outcomes(self, suite, level, *selection):
        """Each test's name, with `passed`, `skipped`, `failure` or `error`."""
        name = f"{suite}{len(selection) or ''}"
        report = self.dir / f"{name}-{level}.xml"
        tests = ["/usr/bin/python3", "-m", "test", "--timeout=3000", "--junit-xml", report, *selection, f"test_{suite}"]
        done = self.run_here(*OWN_NETWORK, *self.monitor(level, name), *tests, status=None, stdin=subprocess.DEVNULL)
        self.assertTrue(report.exists(), done.stdout[-3000:] + done.stderr[-3000:])
        return {
            case.get("name"): next((each.tag for each in case if each.tag in ("skipped", "failure", "error")), "passed")
            for case in ElementTree.parse(report).iter("testcase")
        }

    def test_suites(self):
        if self.run_here(*OWN_NETWORK, "true", status=None).returncode != 0:
            pytest.skip("cannot make a network namespace")
        runs = [(suite, level) for suite in reversed(SUITES) for level in (None, "time", "all")]
        with ThreadPoolExecutor(6) as pool:  # they mostly sleep
            results = dict(zip(runs, pool.map(lambda run: self.outcomes(*run), runs), strict=True))
        for suite, level in runs:
            if not level:
                continue
            with self.subTest(suite=suite, level=level):
                bare, measured = results[suite, None], results[suite, level]
                self.assertGreater(list(bare.values()).count("passed"), 30)
                self.assertEqual(bare.keys(), measured.keys())
                # Some are timed, and fail on a busy machine. A difference must show again when the test runs alone.
                if differing := [word for name in bare if bare[name] != measured[name] for word in ("-m", name)]:
                    print(f"{suite} at level {level}: running again {differing[1::2]}")
                    self.assertEqual(self.outcomes(suite, level, *differing), self.outcomes(suite, None, *differing))
                self.assertGreater(int(self.rows(f"{suite}-{level}")[0]["reads"]), 100)
                print(f"{suite} at level {level}: {len(bare)} tests as bare")


class ParallelBuild(Outside):
    def test_this_projects_library(self):
        """The library alone: three uncached builds of the command too would add some twenty minutes of CPU time."""
        uncached = {"CCACHE_DISABLE": "1"}
        options = ["-Dcommand=false", "-Dpapi=false", "-Dtests=disabled", "-Doptimization=1", "-Ddebug=false"]
        self.run_here("meson", "setup", "build", SOURCE, *options, variables=uncached)
        libraries = []
        for level in (None, "time", "all"):
            self.run_here("ninja", "-C", "build", "clean")
            build = ["ninja", "-C", "build", "-j4", "src/libiogauge.so"]
            self.run_here(*self.monitor(level, "build"), *build, variables=uncached)
            libraries.append((self.dir / "build/src/libiogauge.so").read_bytes())
            if level:
                self.assertGreaterEqual(self.written(f"build-{level}", "build/src/libiogauge.so"), 100_000)
        self.assertTrue(libraries[0] == libraries[1] == libraries[2])
