"""Files that the real MPE and Omni wrote read with the values in their dumps."""

import json
import re
import struct
from collections import Counter

import strict_clog2
from harness import DATA, IOGAUGE
from traces import ENTER, LEAVE, MOMENT, RECEIVE, SEND, Case

DRAWABLES = {"mpi": 82, "blocks": 290, "user": 11, "threads": 18, "alltypes": 15}


def dumped_events(dump):
    """By line: the kind, the name or the tag and size, and the time in microseconds."""
    world_ranks, roles, lines = {}, {}, {}
    for start, final, name in re.findall(rb"s_et=(\S+) e_et=(\S+) .* name=(.*) fmt=", dump):
        roles |= {start: (ENTER, name), final: (LEAVE, name)}
    roles |= {event: (MOMENT, name) for event, name in re.findall(rb"edef et=(\S+) .* name=(.*) fmt=", dump)}
    pattern = rb"^ts=(\S+) icomm=(\d+) rank=(\d+) thd=(\d+) type=(bare|cago|msg|comm) +et=(\S+) *(.*)"
    for time, comm, rank, thread, kind, event, rest in re.findall(pattern, dump, re.MULTILINE):
        fields = dict(re.findall(rb"(\w+)=(\S+)", rest))
        if kind == b"comm":
            world_ranks[fields[b"icomm"], fields[b"rank"]] = int(fields[b"wrank"])
            continue
        if kind == b"msg":
            what = (SEND if event == b"send" else RECEIVE, (int(fields[b"tag"]), int(fields[b"sz"])))
        else:
            what = roles.get(event) or (MOMENT if int(event) < 0 else int(event) % 2, None)
        lines.setdefault((world_ranks[comm, rank], int(thread)), []).append((*what, float(time) * 1e6))
    return lines


class Clog2(Case):
    def path(self, name):
        return DATA / "clog2" / f"{name}.clog2"

    def test_every_event_is_as_dumped(self):
        for name in [*DRAWABLES, "spill"]:
            with self.subTest(name):
                trace = self.read(self.path(name))
                dumped = dumped_events(self.path(name).with_suffix(".txt").read_bytes())
                self.assertEqual({trace.line(at) for at in range(len(trace.events))}, set(dumped))
                for at, events in enumerate(trace.events):
                    for event, (kind, what, time) in zip(events, dumped[trace.line(at)], strict=True):
                        found = trace.state[event.state].name if event.state >= 0 else event.message[3:]
                        self.assertEqual((event.kind, found), (kind, what or found))
                        self.assertAlmostEqual(event.time / 1000, time, delta=0.501)

    def test_drawables_are_as_many_as_jumpshot_counts_also_after_writing(self):
        for name, count in DRAWABLES.items():
            with self.subTest(name):
                trace, original = self.read(self.path(name)), strict_clog2.Log(self.path(name))
                self.assertEqual(len(trace.spans()) + len(trace.all(MOMENT)) + len(trace.arrows()), count)
                self.run_here(IOGAUGE, "export", self.path(name), "--to", "clog2", "-o", "again")
                again = strict_clog2.Log(self.dir / "again")
                self.assertEqual(Counter(s[:4] for s in again.states), Counter(s[:4] for s in original.states))
                self.assertEqual(Counter(again.events), Counter(original.events))
                self.assertEqual(sorted(again.arrows), sorted(original.arrows))

    def test_cargo_sites_and_collectives(self):
        user = self.read(self.path("user"))
        cargo = [span.leave.cargo for span in user.spans() if span.name == b"write"]
        self.assertEqual(cargo, [struct.pack(">H7sqh", 7, b"out.dat", 5000000000 + rank, 3) for rank in (0, 1)])
        numbers = struct.pack(">iIQfd", -7, 0xABCDEF, 0x1122334455667788, 1.5, 2.25)
        self.assertEqual(user.all(MOMENT)[0][1].cargo, numbers)
        every = self.read(self.path("alltypes"))
        found = [(every.site[span.leave.site], span.leave.collective) for span in every.spans()]
        self.assertEqual(found, [((b"solver.c", 100 + n), (0, 1, 0, 64 * (n + 1))) for n in range(3)] * 2)

    def test_messages_join_the_right_world_ranks(self):
        found = [(arrow[0][0], arrow[1][0], *arrow[4:]) for arrow in self.read(self.path("mpi")).arrows()]
        wanted = [(0, 1, 7, 40), (0, 1, 10, 20), (1, 0, 11, 24), (0, 1, 12, 28)]
        self.assertCountEqual(found, wanted + [(rank, 1 - rank, tag, 16) for rank in (0, 1) for tag in (8, 9)])

    def test_a_spill_file_has_the_names_of_the_merged_one(self):
        spill, merged = (self.read(self.path(name)) for name in ("spill", "blocks"))
        names = [[s.name for s in t.spans() if s.line == (1, 0) and s.name.startswith(b"MP")] for t in (spill, merged)]
        self.assertEqual(*names)

    def test_the_report_says_what_the_file_cannot_know(self):
        rows = {row["function"]: row for row in self.view(self.path("mpi"), "mpi")}
        found = {name: [row[c] for c in ("calls", "bytes_sent", "bytes_received")] for name, row in rows.items()}
        self.assertEqual(found["MPI_Recv"], ["4", "0", str(40 + 20 + 24 + 28)])
        self.assertEqual(found["MPI_Irecv"], ["2", "0", "32"])
        self.assertEqual(found["MPI_Sendrecv"], ["2", "32", "32"])
        self.assertEqual(found["MPI_Bcast"], ["2", "", ""])
        self.assertEqual(self.view(self.path("mpi"), "summary")[0]["bytes_written"], "")
        summary = self.run_here(IOGAUGE, "report", self.path("mpi")).stdout
        self.assertIn("I/O is unknown, not zero", summary)
        self.assertNotIn("killed", summary)

    def test_no_io_is_made_up(self):
        for path in (self.path("mpi"), DATA / "tlog" / "threads4.log"):
            done = self.run_here(IOGAUGE, "export", path, "--to", "darshan", "-o", "log", status=1)
            self.assertIn("holds no I/O counters", done.stderr)
            self.assertEqual(list(self.dir.iterdir()), [])
            text = self.run_here(IOGAUGE, "report", path, "--view", "files").stdout
            self.assertTrue(text.startswith("The input holds no I/O calls.\nnote: "), text)

    def test_a_state_with_collectives_has_no_exact_bytes(self):
        (row,) = (row for row in self.view(self.path("mpi"), "regions") if row["name"] == "round")
        self.assertEqual((row["bytes_sent"], row["bytes_received"]), ("", ""))
        text = self.run_here(IOGAUGE, "report", self.path("mpi"), "--view", "regions").stdout
        self.assertRegex(text, ">=152 B +>=152 B +round")

    def test_messages_without_calls_are_not_judged(self):
        summary = self.run_here(IOGAUGE, "report", self.path("user")).stdout
        self.assertIn("cannot be judged", summary)
        self.assertIn("messages of 2 ranks, but no MPI calls", summary)
        text = self.run_here(IOGAUGE, "report", self.path("user"), "--view", "mpi", "--format", "json").stdout
        self.assertEqual(
            [(row["rank"], row["mpi_seconds"]) for row in json.loads(text)["ranks"]], [(0, None), (1, None)]
        )
        self.assertEqual({row["mpi_seconds"] for row in self.view(self.path("user"), "regions")}, {""})

    def test_arrows_that_cannot_be_moved_are_noted(self):
        export = [IOGAUGE, "export", self.path("mpi"), "--to", "perfetto", "-o", "out"]
        self.assertIn("has no effect", self.run_here(*export, "--arrows-to-receive-start").stderr)
        self.assertNotIn("has no effect", self.run_here(*export).stderr)


class Tlog(Case):
    def records(self, path, order=None):
        """Those of a dump, or of a file in the given layout: the id, type, both arguments and the time."""
        if order:
            found = [record for record in struct.iter_unpack(order, path.read_bytes()) if any(record)]
            return [(record[1], record[0], *record[2:]) if order == ">BBhid" else record for record in found]
        rows = [dict(re.findall(r"(\w+)=([^ ,]+)", line)) for line in path.read_text().splitlines()]
        return [(*(int(r[key]) for key in ("id", "type", "arg1", "arg2")), float(r["time"])) for r in rows if r]

    def test_every_record_is_read_and_written_again_as_dumped(self):
        for name, layout in {"minimal": "tlog-classic", "threads4": "tlog-classic", "xmp2": "tlog"}.items():
            with self.subTest(name):
                path = DATA / "tlog" / f"{name}.log"
                dumped = self.records(path.with_suffix(".txt"))
                trace = self.read(path)
                events = [(sum(line), event) for line, event in trace.all(ENTER, LEAVE, MOMENT)]
                found = [(number, *struct.unpack(">hi", event.cargo or bytes(6))) for number, event in events]
                self.assertEqual(found, [(r[0], *r[2:4]) for r in sorted(dumped, key=lambda record: record[0])])
                done = self.run_here(IOGAUGE, "export", path, "--to", layout, "-o", "again")
                self.assertEqual(done.stderr, "")
                again = self.records(self.dir / "again", ">HBBid" if layout == "tlog" else ">BBhid")
                for got, wanted in zip(again, dumped, strict=True):
                    self.assertEqual(got[:4], wanted[:4])
                    self.assertAlmostEqual(got[4], wanted[4], delta=1.1e-9)

    def test_constructs_are_counted(self):
        calls = {row["name"]: int(row["calls"]) for row in self.view(DATA / "tlog" / "threads4.log", "regions")}
        self.assertEqual([calls[name] for name in ("omp parallel", "omp barrier", "omp loop chunk")], [4, 24, 156])
