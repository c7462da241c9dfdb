"""Programs that were written for Omni's tlog library."""

import struct

from harness import BUILD, IOGAUGE
from traces import Case


class Library(Case):
    def test_a_program_for_omni_leaves_its_log(self):
        one_round = [(kind, 0, 0) for kind in (11, 15, 16, 17, 18, 13, 14, 9, 10)]
        one_round += [(3, 0, 0), (7, 0x2345, 0), (8, -2, 70000), (12, 0, 0)]
        for before, arguments, name in [((), (), "t.log"), ((IOGAUGE, "run", "-q", "-o", "r", "--"), ("x",), "x.log")]:
            done = self.run_here(*before, BUILD / "tests/compat/tlog/for_omni", *arguments)
            self.assertEqual(done.stderr, "log on ...\nfinalize log ...\n")
            content = (self.dir / name).read_bytes()
            self.assertEqual(list(content[1::1024]), [0, 1, 63, 0, 1, 63, 1, 63, 63])
            records = list(struct.iter_unpack(">BBhid", content))
            for number, rounds in {0: 5, 1: 10, 63: 15}.items():
                own = [record for record in records if record[0] and record[1] == number]
                wanted = [(2, 0, 0)] * (number == 0) + one_round * rounds + [(1, 0, 0)]
                self.assertEqual([(record[0], *record[2:4]) for record in own], wanted)
                times = [0, *(record[4] for record in own), 600]
                self.assertEqual(times, sorted(times))
            self.assertEqual(self.read(self.dir / name).notes, "")
