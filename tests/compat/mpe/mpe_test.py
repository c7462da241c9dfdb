"""Programs that were written for MPE, built as their users build them, on each MPI."""

from collections import Counter

import pytest
import strict_clog2
from harness import BUILD, IOGAUGE, SOURCE, launcher
from traces import Case

LIBRARIES = BUILD / "src/compat/mpe"
MEASURED = (IOGAUGE, "run", "-q", "-o", "run", "--")
LONG_NAME = b"a name that is longer than thir"


def messages(log):
    return sorted((arrow.sender[0], arrow.receiver[0], arrow.tag, arrow.size) for arrow in log.arrows)


class Programs:
    def build(self, source, *libraries):
        compiler = f"{'mpif90' if source.endswith('.f') else 'mpicc'}.{self.mpi}"
        folder = LIBRARIES / self.mpi
        places = (f"-I{SOURCE}/include/iogauge/compat", f"-L{folder}", f"-Wl,-rpath,{folder}", "-Wl,--as-needed")
        self.run_here(
            compiler, "-w", SOURCE / "tests/compat/mpe/for_mpe" / source, "-o", "program", *places, *libraries
        )

    def launch(self, *command, **variables):
        return self.run_here(*launcher(self.mpi, 2), *command, variables=variables)

    def log(self, name):
        log = strict_clog2.Log(self.dir / name)
        self.assertEqual(log.unmatched, 0)
        self.assertTrue(all(arrow.start <= arrow.end for arrow in log.arrows))
        self.assertEqual(self.read(self.dir / name).arrows(), sorted(log.arrows))
        return log

    @pytest.mark.needs("mpich", "openmpi")
    def test_the_library_of_the_other_mpi_is_refused(self):
        other = LIBRARIES / ("openmpi" if self.mpi == "mpich" else "mpich")
        self.build("user.c", "-lmpe")
        mixed = ("env", f"LD_LIBRARY_PATH={other}", "./program", "1")
        self.assertIn(f"link iogauge-mpe-{self.mpi}", self.run_here(*launcher(self.mpi, 2), *mixed, status=None).stderr)

    def test_the_logging_calls(self):
        self.build("user.c", "-lmpe")
        self.assertEqual(self.launch(*MEASURED, "./program", "1").stdout, "user.clog2\n")
        log = self.log("user.clog2")
        for rank in (0, 1):
            states = [(state.name, state.values) for state in log.states if state.line == (rank, 0)]
            self.assertEqual(states, [(b"write", (b"out.dat", 5000000000 + rank, 3, -4)), (b"outer", ())])
            events = [(event.name, event.values) for event in log.events if event.line == (rank, 0)]
            numbers = (-7, 0xABCDEF, 0x1122334455667788, 1.5, 2.25)
            self.assertEqual(events, [(b"numbers", numbers), (b"event 5003", ()), (LONG_NAME, ())])
        self.assertEqual(messages(log), [(0, 1, 5, 4), (0, 1, 6, 8)])
        self.assertEqual(log.types[strict_clog2.SHIFT], 4)
        counted = {row["function"] for row in self.view("run", "mpi")}
        self.assertEqual(counted, {"MPI_Init", "MPI_Comm_rank", "MPI_Comm_split", "MPI_Barrier", "MPI_Finalize"})

    def test_the_variables_and_failing_files(self):
        self.build("user.c", "-lmpe")
        small = {"CLOG_BLOCK_SIZE": "1024", "CLOG_BUFFERED_BLOCKS": "2"}
        kept = {"MPE_TMPDIR": str(self.dir), "MPE_DELETE_LOCALFILE": "no", "MPE_LOG_RANK2PROCNAME": "YES"}
        done = self.launch("./program", "500", MPE_LOGFILE_PREFIX="other", MPE_LOG_OVERHEAD="0", **small, **kept)
        self.assertIn("MPE_LOG_OVERHEAD is neither true nor false", done.stderr)
        log = self.log("other.clog2")
        self.assertEqual((log.block_size, Counter(event.name for event in log.events)[LONG_NAME]), (1024, 1000))
        self.assertIn(b"CLOG_Buffer_write2disk", {state.name for state in log.states})
        self.assertRegex((self.dir / "other.clog2.pnm").read_text(), r"^Rank 0 : \S+\nRank 1 : \S+\n$")
        (spill,) = self.dir.glob("clog2_??????_taskID=000001")
        self.assertEqual([row["calls"] for row in self.view(spill, "regions") if row["name"] == "event 5001"], ["500"])

        done = self.launch("./program", "500", "3", MPE_LOGFILE_PREFIX="absent/log", MPE_TMPDIR="absent", **small)
        self.assertEqual(done.stderr.count("the log stays in memory"), 2)
        self.assertIn("cannot write 'absent/log.clog2': No such file", done.stderr)

    def test_the_wrappers_with_and_without_iogauge(self):
        self.build("wrapped.c", "-llmpe", "-lmpe", "-pthread")
        wanted = [(0, 1, tag, 4 * tag) for tag in (1, 5, 6, 7, 8)]
        wanted += [(rank, 1 - rank, tag, 4 * tag) for rank in (0, 1) for tag in (2, 3, 4, 4)]
        for before in ((), MEASURED):
            self.launch(*before, "./program")
            log = self.log("program.clog2")
            (self.dir / "program.clog2").unlink()
            self.assertEqual(messages(log), sorted(wanted))
            self.assertEqual([arrow[:2] for arrow in log.arrows if arrow.tag == 8], [((0, 1), (1, 1))])
            self.assertEqual([state.values for state in log.states if state.name == b"MPI_Alltoall"], [(24, 24)] * 2)
        logged = Counter(state.name.decode() for state in log.states if state.name.startswith(b"MPI_"))
        counted = Counter({row["function"]: int(row["calls"]) for row in self.view("run", "mpi")})
        self.assertEqual(logged + Counter(MPI_Init_thread=2, MPI_Finalize=2), counted)
        # The barrier during MPI_Pcontrol's pause is in neither.
        self.assertIn("MPI_Pcontrol left out 2 calls", self.run_here(IOGAUGE, "report", "run").stdout)

    def test_fortran(self):
        self.build("fortran.f", "-llmpe", "-lmpe")
        self.launch("./program")
        log = self.log("Unknown.clog2")
        names = [state.name for state in log.states if state.line == (1, 0)]
        self.assertEqual(names, [b"MPI_Comm_rank", b"MPI_Sendrecv_replace", b"padded"])
        self.assertCountEqual([event.values for event in log.events if event.name == b"tick"], [(40,), (41,)])
        self.assertEqual(messages(log), [(0, 1, 9, 4), (1, 0, 9, 4)])


@pytest.mark.alone
@pytest.mark.needs("mpich")
class WithMpich(Programs, Case):
    mpi = "mpich"


@pytest.mark.needs("openmpi")
class WithOpenMpi(Programs, Case):
    mpi = "openmpi"
