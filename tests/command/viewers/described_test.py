"""Traces that are made up here, written by write_trace, and read by the viewers' own code."""

import json
import random
import struct

import pytest
from harness import BUILD, Scratch
from viewers import Otf2, Perfetto

IO, MPI, USER, OPENMP = range(4)
ENTER, LEAVE, MOMENT, SEND, RECEIVE = range(5)
READ, WRITE, OPEN = range(3)
POSIX, STDIO, MPIIO = range(3)
PT2PT, COLL = 1, 2
NONE = -1


class Description:
    """The input of write_trace."""

    def __init__(self):
        self.lines = []

    def add(self, word, *values):
        texts = [value.encode() if isinstance(value, str) else value for value in values]
        self.lines.append(" ".join([word, *(f"x{v.hex()}" if isinstance(v, bytes) else str(v) for v in texts)]))

    def state(self, name, family=USER, kind=0, construct=0, colour="", cargo_format=""):
        self.add("state", name, family, kind, construct, colour, cargo_format)

    def rank(self, rank):
        self.add("process", rank, 77, f"node{rank % 2}", "app")
        self.add("location", rank, 0)

    def communicator(self, name, members, first_group=0):
        self.add("communicator", name, len(members), first_group, *members)

    def event(self, kind, time, state=NONE, **details):
        self.add("event", kind, time, state)
        for word, values in details.items():
            self.add(word, *(values if isinstance(values, tuple) else [values]))

    def call(self, state, start, end, **details):
        self.event(ENTER, start, state)
        self.event(LEAVE, end, state, **details)

    def message(self, kind, time, peer, arrow, communicator=0, tag=0, size=8, posted=0):
        self.event(kind, time, message=(communicator, 0, peer, tag, size, arrow, posted))


class Described(Scratch):
    def setUp(self):
        super().setUp()
        self.trace = Description()

    def write(self, form, name):
        done = self.run_here(BUILD / "tests/command/viewers/write_trace", form, name, input="\n".join(self.trace.lines))
        self.losses = done.stdout.splitlines()
        return self.dir / name

    def perfetto(self):
        file = self.write("perfetto", "t.json")
        json.loads(file.read_text())
        return Perfetto(file)

    def otf2(self):
        return Otf2(self.write("otf2", "t.otf2"))

    def assert_lost(self, *expected):
        self.assertEqual(len(self.losses), len(expected), self.losses)
        for loss, pattern in zip(self.losses, expected, strict=True):
            self.assertRegex(loss, pattern)

    def describe_at_random(self):
        # Most steps take no time, and many messages lie outside any state.
        chance, ranks, time = random.Random(6), 5, 10**15 + 1
        lines = [Description() for _ in range(ranks)]
        calls, stacks = [[] for _ in lines], [[] for _ in lines]
        in_flight, arrows = [], {}
        steps = [(chance.randrange(ranks), chance.choice("eelllmsr")) for _ in range(3000)]
        for rank, step in steps + [(0, "r")] * 500 + [(rank, "l") for rank in range(ranks)] * 100:
            time += chance.choice([0, 0, 0, 0, 0, 1, 999])
            state, stack = chance.randrange(3), stacks[rank]
            if step in "em":
                calls[rank].append([f"s{state}", time, time, len(stack)])
                lines[rank].event(ENTER if step == "e" else MOMENT, time, state)
                stack += [(state, calls[rank][-1])] if step == "e" else []
            elif step == "l" and stack:
                state, call = stack.pop()
                call[2] = time
                lines[rank].event(LEAVE, time, state)
            elif step == "s":
                arrow, peer = len(arrows), chance.randrange(ranks)
                arrows[arrow] = [rank, time]
                in_flight.append((arrow, rank, peer))
                lines[rank].message(SEND, time, peer, arrow, tag=arrow)
            elif step == "r" and in_flight:
                arrow, sender, peer = in_flight.pop()
                arrows[arrow] += [peer, time]
                lines[peer].message(RECEIVE, time, sender, arrow, tag=arrow)
        for state in range(3):
            self.trace.state(f"s{state}")
        self.trace.communicator("world", range(ranks))
        for rank, line in enumerate(lines):
            self.trace.rank(rank)
            self.trace.lines += line.lines
        calls = [[tuple(call) for call in line] for line in calls]
        self.assertGreater(sum(ends[1] == ends[3] for ends in arrows.values()), 20)
        return calls, arrows, steps

    @pytest.mark.full
    def test_random_traces_keep_their_times_nesting_and_arrows_in_perfetto(self):
        calls, arrows, _ = self.describe_at_random()

        def rank_of(found):
            return int(found.process.split()[1].rstrip(":"))

        perfetto = self.perfetto()
        self.assert_lost()
        states = [each for each in perfetto.slices if each.category == "region"]
        for rank, line in enumerate(calls):
            self.assertEqual([(s.name, s.start, s.end, s.depth) for s in states if rank_of(s) == rank], line)
        drawn = [(a.arguments["tag"], [rank_of(a), a.start, rank_of(b), b.start]) for a, b in perfetto.arrows]
        self.assertEqual(sorted(drawn), list(arrows.items()))

    def test_random_traces_keep_their_times_nesting_and_arrows_in_otf2(self):
        calls, arrows, steps = self.describe_at_random()
        otf2 = self.otf2()
        self.assert_lost(f"without a length.*: {sum(step == 'm' for _, step in steps)}$")
        self.assertEqual(list(otf2.calls.values()), calls)
        drawn = [(a.number("Tag"), [a.owner, a.time, b.owner, b.time]) for a, b in otf2.arrows()]
        self.assertEqual(sorted(drawn), list(arrows.items()))

    def describe_details(self):
        """Returns the file, the name and the cargo as a viewer should show them."""
        trace = self.trace
        for name in ("read", "write", "open"):
            trace.state(name, IO)
        trace.state("MPI_File_write", MPI, 6)
        trace.state(b'"},\\\n\xff\0\xc3\xa9', cargo_format="n=%d x=%E s=%s h=%x %l %q")
        trace.add("file", b'/a "b"\xfe')
        trace.add("site", "main.c", 12, "save")
        trace.add("note", "the trace stopped")
        trace.rank(0)
        trace.call(OPEN, 0, 100, io=(OPEN, POSIX, 0, NONE, 0, 1, 2, 0))
        trace.call(READ, 1000, 4000, io=(READ, STDIO, 0, 2**40, 300, 0, 0, 1000), at=0)
        trace.add("location", 0, 1)
        trace.event(ENTER, 5000, 3)
        trace.call(WRITE, 6000, 6000, io=(WRITE, POSIX, 0, 0, 50, 0, 0, 6000))
        trace.event(LEAVE, 7000, 3, io=(WRITE, MPIIO, 0, 0, 50, 0, 0, 5000))
        trace.call(4, 8000, 9999, cargo=struct.pack(">idh2sI", -5, 0.25, 2, b"hi", 255), value=-7, unfinished=1)
        return r'/a "b"\xfe', r'"},\\x0a\xff\x00é', "n=-5 x=0.25 s=hi h=0xff %l %q"

    @pytest.mark.full
    def test_details_of_calls_and_hostile_names_in_perfetto(self):
        file, name, cargo = self.describe_details()
        perfetto = self.perfetto()
        site = {"site": "main.c:12", "function": "save"}
        self.assertEqual(
            [(each.thread, each.name, each.arguments) for each in perfetto.slices],
            [
                ("thread 0", "open", {"file": file, "error": "No such file or directory"}),
                ("thread 0", "read", {"file": file, "layer": "stdio", "offset": 2**40, "bytes": 300, **site}),
                ("thread 1", "MPI_File_write", {"file": file, "layer": "MPI-IO", "offset": 0, "bytes": 50}),
                ("thread 1", "write", {"file": file, "offset": 0, "bytes": 50}),
                ("thread 1", name, {"cargo": cargo, "value": -7, "unfinished": 1}),
            ],
        )
        self.assertEqual({each.process for each in perfetto.slices}, {"rank 0: app, pid 77 on node0"})
        self.assertEqual(perfetto.notes, ["the trace stopped"])
        reading = [(time, rate) for _, track, time, rate in perfetto.rates if track == "read bytes/s"]
        self.assertEqual(reading, [(0, 0), (1000, 1e8), (4000, 0), (10000, 0)])
        self.assertAlmostEqual(perfetto.bytes_under("write bytes/s"), 50)
        self.assertAlmostEqual(perfetto.bytes_under("MPI-IO write bytes/s"), 50)

    def test_details_of_calls_and_hostile_names_in_otf2(self):
        file, name, cargo = self.describe_details()
        otf2 = self.otf2()
        self.assertIn("note: the trace stopped", otf2.anchor)
        self.assertEqual(
            otf2.calls[1], [("MPI_File_write", 5000, 7000, 0), ("write", 6000, 6000, 1), (name, 8000, 9999, 0)]
        )
        handles = {each.owner: (each.name("Name"), each.name("Paradigm")) for each in otf2.defined("IO_HANDLE")}
        self.assertEqual(
            [
                (each.time, *handles[each.reference("Handle")], each.attribute("Offset"), each.number("Bytes Request"))
                for each in otf2.of_kind("IO_OPERATION_BEGIN")
            ],
            [(1000, file, "ISO C I/O", 2**40, 300), (5000, file, "MPI I/O", 0, 50), (6000, file, "POSIX I/O", 0, 50)],
        )
        failed, read, *_, own = otf2.of_kind("LEAVE")
        self.assertEqual(failed.attribute("File"), "file://" + file)
        self.assertEqual(failed.attribute("Error"), "No such file or directory")
        self.assertEqual((read.attribute("SOURCE_CODE_LOCATION"), read.attribute("Function")), ("main.c:12", "save"))
        self.assertEqual([own.attribute(key) for key in ("Cargo", "Value", "Unfinished")], [cargo, -7, 1])

    def test_otf2_communicators_collectives_and_roles(self):
        trace = self.trace
        trace.state("MPI_Bcast", MPI, COLL)
        trace.state("MPI_Ibcast", MPI, COLL)
        trace.state("MPI_Send", MPI, PT2PT)
        trace.state("omp barrier", OPENMP, construct=2)
        trace.state("write", IO)
        trace.state("mine")
        trace.communicator("backwards", [2, NONE, 0])
        trace.communicator("inter", [0, 1, 2], first_group=2)
        for rank in range(3):
            trace.rank(rank)
            trace.call(0, 10, 20, collective=(1, 1, 4 * (rank == 2), 4 * (rank == 1)))
            if rank == 0:
                trace.message(SEND, 30, peer=0, arrow=0)
                trace.message(RECEIVE, 60, peer=2, arrow=1, communicator=1)
                trace.call(1, 70, 80, collective=(0, 2, 0, 9))
            if rank == 2:
                trace.message(RECEIVE, 40, peer=2, arrow=0)
                trace.message(SEND, 50, peer=0, arrow=1, communicator=1)

        otf2 = self.otf2()
        self.assert_lost("no record for a collective.*: 1$")
        self.assertEqual(
            [(a.owner, a.time, b.owner, b.time) for a, b in otf2.arrows()], [(0, 30, 2, 40), (2, 50, 0, 60)]
        )
        self.assertEqual([each.name("Name") for each in otf2.defined("LOCATION")], ["thread 0"] * 3 + ["no trace"])
        self.assertEqual([each.time for each in otf2.of_kind("MPI_COLLECTIVE_BEGIN")], [10] * 3)
        ends = sorted(otf2.of_kind("MPI_COLLECTIVE_END"), key=lambda each: each.owner)
        for end, root in zip(ends, ["THIS_GROUP", "SELF", "1 "], strict=True):
            self.assertRegex(end.text, f'BCAST, Communicator: "inter" <1>, Root: {root}')
        self.assertEqual([(end.number("Sent"), end.number("Received")) for end in ends], [(0, 0), (4, 0), (0, 4)])
        last = otf2.events[-1]
        self.assertEqual([last.attribute(key) for key in ("Communicator", "Root", "Sent")], ["backwards", 2, 9])
        roles = [
            "COLL_ONE2ALL.*MPI",
            "COLL_OTHER.*MPI",
            "POINT2POINT.*MPI",
            "BARRIER.*OpenMP",
            "FILE_IO,",
            "CODE.*USER",
        ]
        for region, role in zip(otf2.defined("REGION"), roles, strict=True):
            self.assertRegex(region.text, "Role: " + role)

    def describe_too_much(self):
        trace = self.trace
        trace.state("n" * 300_000, colour="red")
        trace.state("deep")
        trace.communicator("world", [0])
        trace.rank(0)
        for time in range(600):
            trace.event(ENTER if time < 300 else LEAVE, time, 1)
        trace.message(RECEIVE, 700, peer=0, arrow=0, posted=650)
        trace.message(SEND, 700, peer=0, arrow=0)
        trace.message(RECEIVE, 800, peer=0, arrow=NONE, posted=640)
        trace.message(SEND, 900, peer=NONE, arrow=NONE)

    @pytest.mark.full
    def test_what_perfetto_cannot_hold_is_said(self):
        self.describe_too_much()
        perfetto = self.perfetto()
        self.assert_lost("250 deep; left out: 50$", "receive comes before its send; left out: 1$", "colours")
        self.assertEqual(perfetto.notes, self.losses)
        deep = [(each.start, each.end, each.depth) for each in perfetto.slices if each.name == "deep"]
        self.assertEqual(deep, [(depth, 599 - depth, depth) for depth in range(250)])
        self.assertEqual(len(perfetto.slices), 254)

    def test_what_otf2_cannot_hold_is_said(self):
        self.describe_too_much()
        otf2 = self.otf2()
        self.assert_lost("peer is unknown; left out: 1$", "by their order.*: 1$", "cut: 1$", "colours")
        self.assertEqual(len(otf2.calls[0]), 300)

    def test_an_operation_around_very_many_events_stays_whole(self):
        self.trace.state("MPI_File_read", MPI)
        self.trace.state("inner")
        self.trace.rank(0)
        self.trace.event(ENTER, 0, 0)
        for time in range(9000):
            self.trace.call(1, time, time)
        self.trace.event(LEAVE, 9000, 0, io=(READ, MPIIO, NONE, NONE, 5, 0, 0, 0))
        (end,) = self.otf2().of_kind("IO_OPERATION_COMPLETE")
        self.assertEqual(end.number("Bytes Result"), 5)
        self.assert_lost("begins at the call's end.*: 1$")

    @pytest.mark.full
    def test_an_empty_trace_opens_in_perfetto(self):
        self.assertEqual(self.perfetto().slices, [])

    def test_an_empty_trace_opens_in_otf2(self):
        self.assertEqual(self.otf2().events, [])
