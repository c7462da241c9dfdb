"""OpenMP constructs in unmodified programs, under GCC's runtime and LLVM's."""

import re
import tempfile
from collections import Counter
from pathlib import Path

from harness import LIBRARY, SOURCE, run
from regions import WORKLOADS, Case, build

KNOWN_SUM = f"{66 + 100 + 3000 + 30000 + 1200000 + 120000000}\n"
BOTH = {"omp parallel": 2 * 3, "omp critical": 12 + 3 + 2, "omp loop": 3 * 3, "omp single": 3}
# Each thread's last request for a chunk or a section fails. The barrier that ends a region is hidden.
GNU = BOTH | {"omp barrier": 4 * 3, "omp loop chunk": (6 + 3) + (3 + 3) + (4 + 3), "omp section": 2 + 3}
LLVM = BOTH | {"omp barrier": (4 + 2) * 3, "omp section": 3}
LIBGOMP = Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip())
UNSEEN = "OpenMP constructs were not seen"


def times(factor, counts):
    return {name: factor * count for name, count in counts.items()}


class OpenMp(Case):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.programs = {name: build(folder, name, "constructs.c", "-O2", "-fopenmp") for name in ("gcc", "clang")}
        as_library = ["-shared", "-fPIC", "-DAT_LOADING", "-Wl,-Bsymbolic,-rpath,$ORIGIN"]
        cls.library = build(folder, "gcc", "constructs.c", "-O2", "-fopenmp", *as_library)
        cls.hosts = [build(folder, "gcc", "host.c", f"-DBINDING={mode}", "-ldl") for mode in ("RTLD_NOW", "RTLD_LAZY")]

    def test_known_constructs_have_exact_counts(self):
        for compiler, expected in (("gcc", GNU), ("clang", LLVM)):
            self.assertEqual(run(self.programs[compiler], "known").stdout, KNOWN_SUM)
            for level in ("count", "time", "log"):
                with self.subTest(compiler=compiler, level=level):
                    recorded = self.record(self.programs[compiler], "known", level=level)
                    self.assertEqual((recorded.output, recorded.column("calls")), (KNOWN_SUM, expected))
                    self.assertFalse(any(recorded.column("unfinished").values()))
                    self.assertNotRegex(recorded.report(), "timer states|OpenMP")
            self.assert_has(recorded["omp critical"], type="state", construct="critical")
            self.assertTrue(0 < recorded["omp barrier"]["seconds"] < recorded["omp parallel"]["seconds"])
            events = [event.split(" ", 1) for event in recorded.events()]
            self.assertEqual(Counter(name for kind, name in events if kind != "leave"), expected)
            self.assertEqual(len(recorded.timelines()), 3)

    def test_nested_regions_and_rare_forms(self):
        for compiler, program in self.programs.items():
            for scenario, total, regions, criticals in (("nested", 78, 3 + 6 + 6, 6), ("rare", 10122561233, 9, 4)):
                with self.subTest(compiler=compiler, scenario=scenario):
                    recorded = self.record(program, scenario)
                    self.assertEqual(recorded.output, f"{total}\n")
                    self.assert_has(recorded["omp parallel"], calls=regions, unfinished=0)
                    self.assert_has(recorded["omp critical"], calls=criticals)
                    self.assertNotIn("timer states", recorded.report())

    def test_idle_workers_are_in_no_region_even_after_a_kill(self):
        for compiler, program in self.programs.items():
            with self.subTest(compiler):
                recorded = self.record(program, "idle", status=-9)
                self.assertTrue(0.059 < recorded["omp parallel"]["seconds"] < 1.01 * float(recorded.output))

    def test_nothing_changes_without_a_recording(self):
        preload = {"LD_PRELOAD": LIBRARY}
        for program in self.programs.values():
            self.assertEqual(run(program, "known", variables=preload).stdout, KNOWN_SUM)
        self.assertEqual(
            run(self.hosts[0], self.library, self.with_own_runtime(), variables=preload).stdout, 4 * KNOWN_SUM
        )

    def test_a_gcc_program_on_llvms_runtime_counts_once(self):
        command = ["sh", "-c", 'LD_PRELOAD="$LD_PRELOAD libomp.so.5" exec "$0" known', self.programs["gcc"]]
        recorded = self.record(*command)
        self.assertEqual(recorded.output, KNOWN_SUM)
        self.assert_has(recorded.column("calls"), **{"omp parallel": 6, "omp critical": 17, "omp barrier": 18})

    def with_own_runtime(self):
        """The library with a renamed copy of libgomp, as Python's packages are shipped."""
        library = self.new_path("library.so")
        for source, copy in ((LIBGOMP, library.with_name("libcopy.so.1")), (self.library, library)):
            copy.write_bytes(source.read_bytes().replace(b"libgomp.so.1", b"libcopy.so.1"))
        return library

    def test_runtimes_that_are_loaded_late(self):
        copy = self.with_own_runtime()
        for host in self.hosts:
            for libraries in ([self.library], [f"+{self.library}"], [self.library, copy], [self.library, f"+{copy}"]):
                with self.subTest(host=host, libraries=libraries):
                    recorded = self.record(host, *libraries)
                    self.assertEqual(recorded.output, 2 * len(libraries) * KNOWN_SUM)
                    self.assertEqual(recorded.column("calls"), times(3 * len(libraries), GNU))

    def test_both_runtimes_in_one_process(self):
        llvms = self.compile("clang", "constructs.c", "-fopenmp", "-shared", "-fPIC")
        recorded = self.record(self.hosts[0], llvms, self.library)
        self.assertEqual(recorded.output, 4 * KNOWN_SUM)
        self.assertEqual(recorded.column("calls"), Counter(times(2, LLVM)) + Counter(times(3, GNU)))

    def test_a_weak_reference_stays_null(self):
        self.assertEqual(self.record(self.hosts[0]).output, "serial\n")

    def test_the_users_own_tool_comes_first(self):
        tool = self.compile("clang", "tool.c", "-shared", "-fPIC")
        program = self.programs["clang"]
        for command, variables, output in (
            ([program], {"OMP_TOOL_LIBRARIES": tool}, "own tool\n"),
            (["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {tool}" exec "$0" "$1"', program], {}, "own tool\n"),
            ([self.compile("clang", "constructs.c", "-fopenmp", WORKLOADS / "tool.c")], {}, "own tool\n"),
            ([program], {"OMP_TOOL": "disabled"}, ""),
        ):
            with self.subTest(command=command, variables=variables):
                recorded = self.record(*command, "known", **variables)
                self.assertEqual((recorded.output, recorded.rows), (output + KNOWN_SUM, []))
                self.assertIn(UNSEEN, recorded.report())

    def test_the_table_has_libgomps_functions_for_these_constructs(self):
        symbols = run("nm", "-D", "--defined-only", LIBGOMP).stdout
        offered = set(re.findall(r"GOMP_((?:parallel|loop|sections|single|barrier|critical)\w*)", symbols))
        shows_nothing = r"\w*_end_nowait|single_copy_end|parallel_end|parallel\w*_start"
        rows = (SOURCE / "events/openmp.tsv").read_text().splitlines()
        declared = {row.split("\t")[0] for row in rows if not row.startswith(("#", "name\t"))}
        self.assertEqual(declared, {name for name in offered if not re.fullmatch(shows_nothing, name)})
