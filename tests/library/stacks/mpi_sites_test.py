import pytest
from harness import IOGAUGE, MPIEXEC
from sites import BUILT, SitesTest

pytestmark = [pytest.mark.alone, pytest.mark.needs("libunwind", "libdw", "mpich")]


class Mpi(SitesTest):
    def test_each_ranks_calls_are_at_their_lines(self):
        for options in ("--stacks", "--level=log_detailed", "--level=all"):
            with self.subTest(options=options):
                rank = [IOGAUGE, "run", "-q", "-o", self.new_recording(), options, "--", BUILT / "messages"]
                self.run_here(*MPIEXEC, "-n", "2", *rank)
                rows = self.sites("--per-rank")
                for name, operation, rank in (("send", "MPI_Send", "0"), ("receive", "MPI_Recv", "1")):
                    self.assert_site(rows, name, "main", 5, 500)
                    row = self.row_at(name, rows)
                    self.assertEqual((row["operation"], row["rank"]), (operation, rank))
