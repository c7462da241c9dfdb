"""top, diff, --fail-if, the JSON schema and the pandas example."""

import csv
import gzip
import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from harness import BUILD, DATA, IOGAUGE, SOURCE, darshan_samples
from jobs import Jobs, dd, ring


def shell(*commands):
    return ["sh", "-c", "; ".join(" ".join(command) for command in commands)]


class Budgets(Jobs):
    def judge(self, status, condition, *options, recording="run"):
        return self.iogauge("report", recording, "--fail-if", condition, *options, status=status).stderr

    def test_counters_merge_by_their_own_rules(self):
        self.record("run", shell(dd("a.dat", 1024, 10), dd("b.dat", 4096, 3)))
        both = ["--include", "*.dat"]
        values = {"POSIX_WRITES": 13, "POSIX_MAX_BYTE_WRITTEN": 12287, "POSIX_ACCESS2_ACCESS": 4096, "writes": 13}
        for name, value in values.items():
            self.judge(0, f"{name}>{value}", *both)
            self.assertIn(f"since {name} is {value}\n", self.judge(3, f"{name} >= {value}", *both))
        self.judge(3, "POSIX_WRITES==3", *both, "--exclude", "a.dat")
        self.judge(3, "bytes_written==22K")
        self.judge(0, "POSIX_F_WRITE_TIME>1000s", "--fail-if", "POSIX_WRITES<13")
        self.assertEqual(self.judge(3, "writes>1", "--fail-if", "reads!=0", "--fail-if", "syncs>0").count("broken"), 2)

        for typo in ("POSIX_OPEN>1", "POSIX_OPENS", "POSIX_OPENS=>1", "reads>", "reads>1x", "reads>nan", "ending>1"):
            self.assertIn(f"--fail-if '{typo}'", self.judge(2, typo))
        self.assertIn("leave no file", self.judge(1, "POSIX_OPENS>9", "--include", "*.dta"))
        self.assertIn("single file", self.judge(1, "POSIX_MODE>9", *both))
        self.assertIn("no MPI call", self.judge(1, "MPI_SEND_CALLS>9"))

    def test_what_was_not_measured_never_passes(self):
        self.record("count", dd("a", 1, 5), "--level", "count")
        self.record("none", dd("a", 1, 5), "--level", "none")
        self.record("part", shell(dd("a", 1, 5), ["env", "-i", *dd("b", 100_000, 5)]))
        for recording, condition in [
            ("count", "POSIX_F_WRITE_TIME>9"),
            ("count", "write_seconds>9"),
            ("none", "POSIX_WRITES>9"),
            ("none", "writes>9"),
            ("part", "writes>9"),
        ]:
            self.assertIn("cannot judge", self.judge(1, condition, recording=recording))
        self.assertIn("is at least 5\n", self.judge(3, "writes>4", recording="part"))


class Differences(Jobs):
    def changes(self, *arguments):
        rows = list(csv.DictReader(self.iogauge("diff", *arguments, "--format", "csv").stdout.splitlines()))
        document = json.loads(self.iogauge("diff", *arguments, "--format", "json").stdout)
        self.assertEqual([row["measure"] for row in document["changes"]], [row["measure"] for row in rows])
        return {
            (os.path.basename(row["name"]), row["measure"]): (row["status"], row["a"], row["b"], row["change"])
            for row in rows
        }

    def test_files(self):
        self.record("a", shell(dd("same", 5, 2), dd("fewer", 10, 100), dd("gone", 7, 1)), "--level", "count")
        self.record("b", shell(dd("same", 5, 2), dd("fewer", 500, 2), dd("new", 9, 1)))
        changes = self.changes("a", "b", "--exclude", "/dev/*")
        self.assertEqual(changes["fewer", "writes"], ("changed", "100", "2", "-98"))
        self.assertEqual(changes["gone", "bytes_written"], ("removed", "7", "0", "-7"))
        self.assertEqual(changes["new", "bytes_written"], ("added", "0", "9", "9"))
        self.assertEqual(changes["", "bytes_written"], ("changed", "1017", "1019", "2"))
        self.assertEqual([key for key in changes if key[0] in ("same", "fewer", "zero")], [("fewer", "writes")])
        text = self.iogauge("diff", "a", "b").stdout
        self.assertRegex(text, r"-98 .*/fewer\n")
        self.assertIn("times of calls are not compared", text)
        self.assertEqual(self.changes("b", "b"), {})
        self.assertIn("absent", self.iogauge("diff", "a", "absent", status=1).stderr)

    @pytest.mark.needs("openmpi")
    def test_mpi_functions_and_their_budgets(self):
        changes = self.changes(self.record("a", ring(2, "1")), self.record("b", ring(2, "4")))
        self.assertEqual(changes["MPI_Send", "calls"], ("changed", "2", "8", "6"))
        self.assertEqual(changes["MPI_Send", "bytes_sent"], ("changed", "200", "800", "600"))
        self.assertNotIn(("MPI_Bcast", "calls"), changes)
        self.iogauge("report", "a", "--fail-if", "MPI_SEND_CALLS>7", "--fail-if", "POSIX_OPENS>1M")
        self.assertIn("is 8\n", self.iogauge("report", "b", "--fail-if", "MPI_SEND_CALLS>7", status=3).stderr)

    def test_a_log_of_messages_alone_has_no_calls_to_compare(self):
        text = self.iogauge("diff", DATA / "clog2/mpi.clog2", DATA / "clog2/user.clog2").stdout
        self.assertIn("MPI calls are not compared", text)
        self.assertNotIn("only in A", text)

    def test_a_recording_has_the_files_of_its_own_darshan_export(self):
        recording = self.record("copy", dd("data", 10, 3), "--level", "count")
        self.iogauge("export", recording, "--to", "darshan", "-o", "copy.darshan")
        text = self.iogauge("diff", recording, "copy.darshan", "--include", "data").stdout
        self.assertIn("Files: 0 of 1 differ", text)
        self.assertIn("mapped bytes are not compared", text)

    @pytest.mark.needs("openmpi")
    def test_unknown_bytes_are_not_shown_as_unchanged(self):
        recording = self.record("run", ring(2, "1"))
        lines = self.iogauge("diff", recording, DATA / "clog2/mpi.clog2", "--top", "0").stdout.splitlines()
        (line,) = (line for line in lines if line.endswith(" MPI_Bcast"))
        self.assertEqual(line.split().count("unknown"), 2, line)


class Top(Jobs):
    def start(self, *arguments, **options):
        process = self.enterContext(subprocess.Popen([IOGAUGE, *arguments], cwd=self.dir, text=True, **options))
        self.addCleanup(process.terminate)
        return process

    def start_job(self, *command):
        """The job reads the pipe `gate`, so it lasts until the test closes that."""
        os.mkfifo(self.dir / "gate")
        job = self.start("run", "-q", "-o", "run", "--", *command)
        self.gate = self.enterContext(open(self.dir / "gate", "wb", buffering=0))  # noqa: SIM115
        return job

    def watch(self, target):
        return self.start("top", str(target), "--interval", "0.05", stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def test_a_line_each_interval_until_the_job_ends(self):
        job = self.start_job("dd", "if=gate", "of=out", "bs=100", "status=none")
        (child,) = self.run_here("pgrep", "-x", "dd", "-P", str(job.pid)).stdout.split()
        tops = [self.watch(target) for target in ("run", job.pid, child)]
        for top in tops:
            self.assertRegex(top.stdout.readline(), "running=1 .* bytes_written=0 .*bytes_written/s=0 ")
        self.gate.write(b"x" * 100)
        self.gate.close()
        for top in tops:
            lines = top.stdout.readlines()
            self.assertEqual(top.wait(), 0)
            self.assertRegex(lines[-1], "running=0 .* bytes_written=100 ")
            values = [dict(word.split("=") for word in line.split()) for line in lines]
            written = sum(float(each["bytes_written/s"]) * float(each["interval"]) for each in values)
            self.assertAlmostEqual(written, 100, delta=10)
            # The time on the pipe is far longer than that on the file, but it is waiting.
            self.assertEqual({each["busiest"] for each in values} - {""}, {str(self.dir / "out")})
            piped = sum(float(each["pipe_bytes_read/s"]) * float(each["interval"]) for each in values)
            self.assertAlmostEqual(piped, 100, delta=10)
            self.assertIn("the job has ended (exit status 0)", top.stderr.read())

    def test_a_temporary_directory_is_not_named(self):
        os.mkfifo(self.dir / "gate")
        job = self.start("run", "-q", "--", "dd", "if=gate", "of=out", "status=none")
        with open(self.dir / "gate", "wb"):
            top = self.watch(job.pid)
            self.assertIn("running=1", top.stdout.readline())
        self.assertRegex(top.communicate()[1], r"iogauge: the job has ended( \(exit status 0\))?\n$")
        self.assertEqual((top.returncode, job.wait()), (0, 0))

    @pytest.mark.needs("openmpi")
    def test_a_job_that_is_killed_in_a_call_is_not_healthy(self):
        job = self.start_job(*ring(2, "1", "gate"))
        self.assertTrue(any(" MPI_Recv=1 outside=0 " in line for line in self.watch("run").stdout))
        job.terminate()
        job.wait()
        document = json.loads(self.iogauge("report", "run", "--format", "json").stdout)
        self.assertNotEqual(document["verdict"][0]["health"], "healthy")
        self.assertIn("rank 1: the time of a call that never returned is not counted", document["notes"])
        self.assertIn(
            "never returned", self.iogauge("report", "run", "--fail-if", "MPI_RECV_NSEC>1000s", status=1).stderr
        )

    @pytest.mark.needs("openmpi")
    def test_each_ranks_call(self):
        job = self.start_job(*ring(2, "1", "gate"))
        top = self.watch("run")
        self.assertTrue(any(" MPI_Recv=1 outside=0 " in line for line in top.stdout))
        self.gate.close()
        self.assertIn(" ended=0-1 ", top.stdout.readlines()[-1])
        self.assertEqual((top.wait(), job.wait()), (0, 0))

    def test_the_terminal_is_restored(self):
        self.start_job("cat", "gate")
        for ending, status in [("q", 0), ("\3", -signal.SIGINT), (signal.SIGTERM, -signal.SIGTERM), (None, 0)]:
            keyboard, terminal = pty.openpty()
            modes = termios.tcgetattr(terminal)
            command = ["setsid", "--ctty", "env", "--default-signal", "TERM=xterm", IOGAUGE, "top", "run"]
            top = subprocess.Popen([*command, "--interval", "0.05"], cwd=self.dir, stdin=terminal, stdout=terminal)
            shown = self.read_until(keyboard, b"1 of 1 processes running")
            self.assertNotEqual(termios.tcgetattr(terminal), modes)
            if isinstance(ending, str):
                os.write(keyboard, ending.encode())
            elif ending:
                top.send_signal(ending)
            else:
                self.gate.close()
            shown += self.read_until(keyboard, b"\033[?7h\033[?25h\033[?1049l")
            self.assertEqual(top.wait(), status)
            self.assertTrue(shown.startswith(b"\033[?1049h"))
            self.assertEqual(termios.tcgetattr(terminal), modes)
            os.close(keyboard)
            os.close(terminal)

    def read_until(self, keyboard, wanted):
        shown = b""
        while wanted not in shown:
            self.assertTrue(select.select([keyboard], [], [], 120)[0], shown)
            shown += os.read(keyboard, 4096)
        return shown

    def test_an_unmeasured_process_is_refused(self):
        self.assertIn("keeps no recording", self.iogauge("top", str(os.getpid()), status=1).stderr)


class ForPrograms(Jobs):
    @pytest.mark.needs("openmpi")
    def test_every_view_fits_the_schema_and_all_of_it_is_used(self):
        import jsonschema

        schema = json.loads((SOURCE / "docs/reference/report.schema.json").read_text())
        jsonschema.Draft202012Validator.check_schema(schema)
        # Users must allow for more fields, but none may go undocumented.
        rows = [member["items"] for member in schema["properties"].values() if "properties" in member.get("items", {})]
        for part in [schema, *rows]:
            part["additionalProperties"] = False
        validator = jsonschema.Draft202012Validator(schema)
        self.record("mpi", ring(2, "2"), "--stacks")
        self.record("slow", dd("a", 1, 300_000))
        self.record("untimed", [BUILD / "examples/states"], "--level", "count")
        self.record("none", ["true"], "--level", "none")
        self.record("hdf5", [sys.executable, "-c", "import h5py; h5py.File('a.h5', 'w')['x'] = [1]"])
        views = {
            name: []
            for name in "summary folders filesystems processes datasets mpi sites regions findings stripes".split()
        }
        views |= {
            "files": ["--counters", "--steps"],
            "operations": ["--per-filesystem"],
            "timeline": ["--per-filesystem"],
        }
        seen = set()
        for recording in ("mpi", "slow", "untimed", "none", "hdf5"):
            for view, more in views.items():
                for options in ([], ["--per-rank", *more]):
                    text = self.iogauge("report", recording, "--view", view, "--format", "json", *options).stdout
                    validator.validate(document := json.loads(text))
                    seen |= {name for name, value in document.items() if value}
        self.assertEqual(set(schema["properties"]) - seen, {"errors", "stripes"})

    def test_the_pandas_example(self):
        (self.dir / "out").mkdir()
        self.record("run", shell(dd("out/a", 100, 3), dd("out/NA", 50, 1)))
        path = {"PATH": f"{IOGAUGE.parent}:{os.environ['PATH']}"}
        text = self.run_here(sys.executable, SOURCE / "examples/load_csv.py", "run", variables=path).stdout
        self.assertEqual(text.splitlines()[2].split(), [str(self.dir / "out"), "0", "350", "0", "4"])


class Imports(Jobs):
    def setUp(self):
        super().setUp()
        logs = [darshan_samples() / f"v3.41-{name}.darshan" for name in ("mpi", "serial", "partial", "killed")]
        for path in [*logs, DATA / "clog2/mpi.clog2", DATA / "clog2/user.clog2", DATA / "tlog/threads4.log"]:
            content = path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())
            (self.dir / path.name).write_bytes(content)

    def test_every_view_fits_the_schema(self):
        import jsonschema

        validator = jsonschema.Draft202012Validator(
            json.loads((SOURCE / "docs/reference/report.schema.json").read_text())
        )
        for path in self.dir.iterdir():
            if path.name == "v3.41-partial.darshan":  # its thousand rows take long to validate
                continue
            for view in ("summary", "files", "mpi", "sites", "regions", "findings"):
                for options in ([], ["--per-rank"]):
                    with self.subTest(input=path.name, view=view, options=options):
                        text = self.iogauge("report", path, "--view", view, "--format", "json", *options).stdout
                        validator.validate(json.loads(text))

    def test_a_budget_is_kept_only_by_a_value_that_is_known(self):
        kept, unjudged, broken = 0, 1, 3
        for name, condition, status in (
            ("v3.41-partial.darshan", "POSIX_OPENS>2000", unjudged),
            ("v3.41-partial.darshan", "POSIX_OPENS>1000", broken),
            ("v3.41-killed.darshan", "POSIX_OPENS>1M", unjudged),
            ("v3.41-serial.darshan", "POSIX_OPENS>1M", kept),
            ("v3.41-serial.darshan", "sync_seconds>0", unjudged),
            ("v3.41-serial.darshan", "bytes_mapped>0", unjudged),
            ("mpi.clog2", "MPI_BCAST_BYTES_SENT>0", unjudged),
            ("mpi.clog2", "MPI_ALLREDUCE_BYTES_SENT>0", unjudged),
            ("mpi.clog2", "MPI_SENDRECV_BYTES_SENT>32", kept),
            ("mpi.clog2", "MPI_SENDRECV_BYTES_SENT>31", broken),
            ("user.clog2", "MPI_SEND_CALLS>0", unjudged),
        ):
            with self.subTest(input=name, condition=condition):
                done = self.iogauge("report", name, "--fail-if", condition, status=status)
                self.assertEqual("cannot judge" in done.stderr, status == unjudged, done.stderr)
