"""Findings on a file system with a real latency."""

import os
import re
import subprocess
import sys

import pytest
from harness import BUILD, IOGAUGE, SOURCE, mpirun
from judged import Judged

PAIRS = SOURCE / "benchmarks/advice"
SLOW_FS = BUILD / "tests/slow_fs"


class OnSlowStorage(Judged):
    def setUp(self):
        super().setUp()
        self.slow = self.dir / "slow"
        self.slow.mkdir()
        if not os.access("/dev/fuse", os.R_OK | os.W_OK):
            pytest.skip("/dev/fuse cannot be opened, so nothing was checked on slow storage")

    def slowly(self, *command, storage=(), **more):
        return self.kinds(*command, within=[SLOW_FS, *storage, self.slow, "--"], **more)

    def python(self, script, **more):
        return self.slowly(sys.executable, "-B", "-c", f"import os, sys\n{script}", **more)

    def build(self, compiler, name, *options):
        self.run_here(compiler, *options, PAIRS / "programs" / name, "-o", self.dir / "program")
        return self.dir / "program"

    def make_files(self, count, name="{}", content=bytes(6000)):
        for number in range(count):
            (self.slow / name.format(number)).write_bytes(content)


class Patterns(OnSlowStorage):
    def test_the_evidence_has_the_reports_own_counters(self):
        (self.slow / "input").write_bytes(bytes(300 * 4096))
        self.assertEqual(self.slowly("dd", "if=input", "of=/dev/null", "bs=4096", "count=300"), ["small_reads"])
        (found,) = self.findings
        self.assertGreater(found["seconds"], 0.28)
        self.assertEqual((found["claim"], found["program"]), ("rough_saving", "dd"))
        self.assertIn("bs=1M", found["advice"])
        (reads,) = (
            row
            for row in self.rows(self.recording, "--view=operations", "--include=*/input")
            if row["operation"] == "read"
        )
        count, time, unit = re.fullmatch(
            r"(\d+) reads of 4096 B on average took ([\d.]+) (m?s).", found["evidence"]
        ).groups()
        self.assertEqual((count, reads["calls"]), ("300", "300"))
        self.assertAlmostEqual(float(time) / (1000 if unit == "ms" else 1), float(reads["seconds"]), delta=0.006)

    def test_reading_ahead_leaves_nothing_to_gain_from_larger_reads(self):
        (self.slow / "input").write_bytes(bytes(8 << 20))
        storage = ["--cached", "--latency-us=30000"]
        self.assertEqual(self.slowly("dd", "if=input", "of=/dev/null", "bs=4096", storage=storage), ["io_bound"])
        self.assertIn(f"It lies on {self.slow} (fuse", self.findings[0]["evidence"])

    def test_a_run_that_waits_for_mapped_pages_is_not_healthy(self):
        (self.slow / "input").write_bytes(bytes(4 << 20))
        script = "import mmap; mmap.mmap(os.open('input', os.O_RDONLY), 0, prot=mmap.PROT_READ).find(b'x')"
        self.python(script, storage=["--cached", "--bytes-per-second=3000000"])
        self.assertEqual(self.verdict["health"], "unknown")

    def test_the_fit_tells_a_low_bandwidth_from_small_calls(self):
        script = (
            "for name, size in ('log', 100), ('data', 65536):\n"
            "    with open(name, 'wb', 0) as file: [file.write(bytes(size)) for _ in range(30)]"
        )
        self.assertEqual(self.python(script, storage=["--bytes-per-second=2000000"])[0], "io_bound")
        self.assertNotIn(str(self.slow / "data"), [found["path"] for found in self.findings[1:]])

    def test_small_files_that_libc_reads_from_the_end_first_are_not_random_access(self):
        self.make_files(100)
        (self.dir / "whole.c").write_text(
            "#include <stdio.h>\nint main(int count, char** names) { static char data[6000];"
            'while (--count) { FILE* file = fopen(names[count], "r"); fseek(file, 0, SEEK_END);'
            "long size = ftell(file); rewind(file); if (!fread(data, size, 1, file)) return 1; fclose(file); } }"
        )
        self.run_here("cc", "whole.c", "-o", "whole")
        self.assertEqual(self.slowly(self.dir / "whole", *map(str, range(100))), ["many_small_files"])
        self.assertEqual(self.findings[0]["files"], 100)

    def test_imports_are_no_metadata_storm(self):
        self.make_files(40, "module{}.py", b"")
        for number in range(3):
            (self.slow / f"empty{number}").mkdir()
        kinds = self.python(
            "sys.path[:0] = ['empty0', 'empty1', 'empty2']; [__import__(f'module{n}') for n in range(40)]"
        )
        self.assertEqual(kinds, ["imports"])
        self.assertEqual(self.python("[open('own', 'a').close() for _ in range(150)]")[0], "metadata_storm")

    def test_removal_a_walk_and_empty_reads(self):
        self.make_files(200)
        self.assertEqual(self.python("[os.stat(name) for name in os.listdir()]"), ["tree_walk"])
        self.assertIn("os.scandir", self.findings[0]["advice"])
        self.assertEqual(
            self.python("file = open('0', 'rb', 0); [file.read(9000) for _ in range(300)]"), ["empty_reads"]
        )
        self.assertIn("299 of 300 reads returned nothing", self.findings[0]["evidence"])
        self.assertEqual(self.slowly("rm", *map(str, range(200))), ["slow_removal"])

    def test_a_shells_redirection_is_charged_to_its_file_alone(self):
        self.assertEqual(
            self.slowly("bash", "-c", "for n in {1..200}; do echo $n >>log; done >/dev/null"), ["metadata_storm"]
        )
        self.assertIn("Redirect the whole loop", self.findings[0]["advice"])

    def test_synchronous_writes_are_syncs(self):
        self.assertEqual(self.slowly("dd", "if=/dev/zero", "of=out", "count=300", "oflag=dsync"), ["frequent_syncs"])
        self.assertIn("conv=fdatasync", self.findings[0]["advice"])

    def test_an_open_does_not_ask_the_server_for_the_monitors_sake(self):
        self.make_files(50)
        script = "import os; [os.close(os.open(str(number), os.O_RDONLY)) for number in range(50)]"
        log = self.dir / "calls"
        self.slowly("strace", "-y", "-o", log, "-e", "trace=fstat,newfstatat", sys.executable, "-I", "-c", script)
        # The first file shows what kind of file system this is.
        self.assertEqual(len(re.findall(rf"<{self.slow}/\d+>", log.read_text())), 1)

    @pytest.mark.needs("openmpi")
    def test_small_collective_calls(self):
        program = self.build("mpicc.openmpi", "mpi_rows.c")
        self.assertEqual(
            self.slowly(*mpirun(2), "--mca", "io", "romio321", program, "slow", "400")[0], "small_collectives"
        )
        self.assertIn("400 collective writes", self.findings[0]["evidence"])
        self.assertNotIn("MPI_File_write_all", self.findings[0]["advice"])


class Languages(OnSlowStorage):
    def assert_advice(self, text, *command, **more):
        self.assertRegex(self.slowly(*command, "slow", "300", **more)[0], "^small_(read|write)s$")
        self.assertIn(text, self.findings[0]["advice"])

    def test_cpp(self):
        self.assert_advice("std::endl", self.build("c++", "endl.cpp"))

    def test_fortran(self):
        self.assert_advice("call flush", self.build("gfortran", "records.f90"))

    def test_rust(self):
        (self.slow / "input").write_bytes(bytes(8 * 300))
        self.assert_advice("BufReader", self.build("rustc", "samples.rs"))

    def test_java(self):
        self.assert_advice("BufferedOutputStream", "java", PAIRS / "programs/Series.java")

    def test_a_python_script_that_has_no_telling_name(self):
        script = self.dir / "train"
        script.write_text(
            f"#!{sys.executable}\nfile = open('out', 'w')\nfor step in range(300): print(step, file=file, flush=True)"
        )
        script.chmod(0o755)
        self.assert_advice("flush=True", script)

    def test_go(self):
        (self.dir / "lines.go").write_text(
            'package main\nimport "os"\nfunc main() { file, _ := os.Create("out")\n'
            'for step := 0; step < 300; step++ { file.WriteString("step") } }'
        )
        self.run_here(
            "go", "build", "lines.go", variables={"GOCACHE": str(BUILD / "tests/go-cache"), "CGO_ENABLED": "0"}
        )
        self.assert_advice("bufio.NewWriterSize", self.dir / "lines", options=["--trap"])

    @pytest.mark.full
    def test_a_packaged_program_is_placed_by_its_innermost_telling_function(self):
        settings = "-screen none -log none -var steps 400 -var file output -var flush yes".split()
        kinds = self.slowly("lmp", *settings, "-in", PAIRS / "programs/gas.lammps", options=["--stacks"])
        self.assertEqual(kinds[0], "small_writes")
        self.assertRegex(self.findings[0]["function"], "^LAMMPS_NS::Dump::write")
        self.assertIn("dump_modify", self.findings[0]["advice"])


class Waiting(Judged):
    def test_the_open_of_a_named_pipe(self):
        os.mkfifo(self.dir / "fifo")
        with subprocess.Popen(["sh", "-c", "until [ -e ready ]; do sleep 0.02; done; sleep 1; : >fifo"], cwd=self.dir):
            self.assertEqual(self.kinds("sh", "-c", ": >ready; : <fifo"), ["blocked_calls"])
        self.assertEqual((self.findings[0]["path"], self.findings[0]["claim"]), (str(self.dir / "fifo"), "spent"))


@pytest.mark.full
@pytest.mark.alone
def test_ordinary_programs_get_no_advice():
    subprocess.run([sys.executable, PAIRS / "ordinary.py", "--iogauge", IOGAUGE], check=True)
