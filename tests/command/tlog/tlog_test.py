"""Writing and reading tlog."""

import random
import struct

from harness import IOGAUGE
from traces import ENTER, IO, LEAVE, MOMENT, MPI, OPENMP, SEND, Case, Event, Process, State, Trace

# The first types of the states, the types of the events, and those of the start and the end.
TYPES = {
    "classic": ((5, 7, 9, 11, 13), (3, 4, 15, 16, 17, 18), 2, 1),
    "later": (range(10, 28, 2), range(31, 40), 1, 2),
}


def packed(layout, lines):
    """`lines` has each id's records: a type, two arguments and a time."""
    blocks = []
    for number, records in lines.items():
        if layout == "classic":
            data = b"".join(struct.pack(">BBhid", kind, number, *rest) for kind, *rest in records)
        else:
            data = b"".join(struct.pack(">HBBid", number, *record) for record in records)
        blocks += [(at, number, data[at : at + 1024].ljust(1024, b"\0")) for at in range(0, len(data), 1024)]
    return b"".join(block for *_, block in (sorted(blocks) if layout == "classic" else blocks))


def random_lines(layout, rng):
    states, events, start, end = TYPES[layout]
    lines = {}
    for number in [0, *sorted(rng.sample(range(1, 64 if layout == "classic" else 65536), rng.randrange(5)))]:
        types, stack = [], []
        for _ in range(rng.choice((1, 31, 200))):
            if stack and rng.random() < 0.4:
                types.append(stack.pop() + 1)
            else:
                types.append(rng.choice([*states, *events]))
                stack += [types[-1]] if types[-1] in states else []
        types += [kind + 1 for kind in reversed(stack)]
        first, *times, last = sorted(rng.randrange(10**12) / 1e9 for _ in range(len(types) + 2))
        lines[number] = [(start, 0, 0, first)] if number == 0 or layout == "later" else []
        for kind, time in zip(types, times, strict=True):
            arg1 = rng.choice((0, -32768, 258)) if layout == "classic" else 0
            lines[number].append((kind, arg1, rng.choice((0, -(2**31), 16909060)), time))
        lines[number].append((end, 0, 0, last))
    return lines


def program_trace():
    """Two ranks. The first has an I/O call, an MPI call, a region, a mark and every OpenMP construct."""
    trace = Trace([Process(0), Process(3)], [(0, 0), (1, 0)])
    trace.state = [State(b"write", IO), State(b"MPI_Allreduce", MPI, 2), State(b"solve"), State(b"mark", is_moment=1)]
    trace.state += [State(b"construct", OPENMP, 0, number, int(number > 3)) for number in range(1, 8)]
    kinds = [(MOMENT,) if state.is_moment else (ENTER, LEAVE) for state in trace.state]
    events = [Event(kind, 10**9 * (state + 1), state) for state in range(len(kinds)) for kind in kinds[state]]
    events[1].io, events[6].value = (1, -1, 4096, 0, 0), 2**40
    trace.events = [events, [Event(SEND, 10**9)]]
    return trace


class Formats(Case):
    def test_random_files_come_back_byte_for_byte(self):
        for layout, target in {"classic": "tlog-classic", "later": "tlog"}.items():
            for seed in range(20):
                with self.subTest(layout=layout, seed=seed):
                    content = packed(layout, random_lines(layout, random.Random(seed)))
                    done = self.run_here(IOGAUGE, "export", self.saved(content), "--to", target, "-o", "again")
                    self.assertEqual((self.dir / "again").read_bytes(), content)
                    self.assertNotIn("no names", done.stderr)

    def test_a_converted_file_is_the_classic_one(self):
        lines = {n: [(r[0], 0, 0, r[3]) for r in rs] for n, rs in random_lines("classic", random.Random(5)).items()}
        self.assertEqual(*(self.read(self.saved(packed(layout, lines))) for layout in ("later", "classic")))

    def test_a_program_in_the_classic_layout(self):
        path, losses = self.write(program_trace(), "classic")
        calls = [(5, 1, 0, 1), (6, 1, 4096, 1), (5, 2, 0, 2), (6, 2, 0, 2), (7, 3, 0, 3), (8, 3, 0, 3)]
        times = {11: 5, 12: 5, 9: 6, 10: 6, 13: 7, 14: 7, 15: 8, 16: 9, 17: 10, 18: 11, 1: 11}
        first = [(2, 0, 0, 0), *calls, (4, 4, 2**31 - 1, 4), *((kind, 0, 0, time) for kind, time in times.items())]
        self.assertEqual(path.read_bytes(), packed("classic", {0: first, 1: [(1, 0, 0, 1)]}))
        self.assertIn("interval 1 is write, interval 2 is MPI_Allreduce, function 3 is solve, event 4 is mark", losses)
        self.assertRegex(losses, r"no arrows: 1\n.*arguments: 1\n")

    def test_a_program_in_the_later_layout(self):
        path, losses = self.write(program_trace(), "later")
        records = [record[:2] for record in struct.iter_unpack(">HBBid", path.read_bytes()) if record[1]]
        types = (1, 22, 23, 18, 19, 12, 13, 35, 10, 11, 16, 17, 14, 15, 31, 32, 33, 34, 2)
        self.assertEqual(records, [(0, kind) for kind in types] + [(3, 1), (3, 2)])
        self.assertIn("gmove 1 is write", losses)

    def test_no_threads_and_too_many(self):
        path, _ = self.write(Trace(), "classic")
        self.assertEqual(path.read_bytes(), packed("classic", {0: [(2, 0, 0, 0), (1, 0, 0, 0)]}))
        crowd = Trace([Process(0)], [(0, n) for n in range(70)], [State(b"mark", is_moment=1)])
        crowd.events = [[Event(MOMENT, 1, 0)]] * 70
        path, losses = self.write(crowd, "classic")
        self.assertEqual(len(self.read(path).location), 64)
        self.assertIn("holds 64: 6\n", losses)

    def test_damage_truncation_and_bad_nesting(self):
        start, end = (2, 0, 0, 0), (1, 0, 0, 9)
        for lines, complaint in [
            ({0: [start, (19, 0, 0, 1)]}, "offset 16: 19 is no type"),
            ({0: [start, (4, 0, 0, float("inf"))]}, "offset 16: the time"),
            ({0: [start], 64: [end]}, "offset 1024: the thread 64"),
        ]:
            self.assertIn(complaint, self.refusal(packed("classic", lines)))
        whole = packed("classic", {0: [start, (10, 0, 0, 1), (11, 0, 0, 2), (13, 0, 0, 3), (12, 0, 0, 4), end]})
        self.assertIn("offset 12", self.refusal(whole[:12]))
        trace = self.read(self.saved(whole))
        self.assertEqual([(s.start, s.end, s.leave.unfinished) for s in trace.spans()], [(3e9, 4e9, 1), (2e9, 4e9, 0)])
        self.assertRegex(trace.notes, r"^states that have no end.*: 1\n.*no start.*: 1$")
        trace = self.read(self.saved(whole[:70]))
        self.assertEqual([(s.start, s.end, s.leave.unfinished) for s in trace.spans()], [(3e9, 3e9, 1), (2e9, 3e9, 1)])
        self.assertIn("truncated: it stops at offset 70", trace.notes)
