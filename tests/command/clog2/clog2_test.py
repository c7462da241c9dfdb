"""Writing and reading CLOG2. What is written goes through the strict checker."""

import json
import random
import struct
from collections import Counter

import pytest
import strict_clog2
from harness import IOGAUGE, SOURCE, peak_memory_of
from recorded import parse_csv
from traces import ENTER, IO, LEAVE, MOMENT, MPI, RECEIVE, SEND, TRACE_TEXT, Case, Event, Process, State, Trace

LARGEST = 2**31 - 1


def one_thread(states, events):
    return Trace([Process(0)], [(0, 0)], states, events=[events])


def two_ranks(first, second):
    return Trace([Process(0), Process(1)], [(0, 0), (1, 0)], communicator=[(0, 2, 0, 1)], events=[first, second])


def random_trace(seed):
    """Few tags and coarse times, so that messages overtake each other and tie."""
    rng = random.Random(seed)
    ranks = rng.randint(1, 4)
    trace = Trace([Process(rank, b"node%d" % rank, rng.randint(-999, 999)) for rank in range(ranks)])
    trace.location = [(rank, thread) for rank in range(ranks) for thread in range(rng.randint(1, 3))]
    trace.state = [State(b"plain"), State(b"caf\xc3\xa9 \xff", colour=b"navy blue"), State(b"cargo", form=b"n=%h s=%s")]
    trace.state += [State(b"write", IO), State(b"MPI_Bcast", MPI, 2), State(b"tick", is_moment=1)]
    trace.file, trace.site = [(b"/a",), (b"/dev/null",)], [(b"main.c", 3), (b"lib.f90", 77)]
    groups = [list(range(ranks))] + [rng.sample(range(ranks), rng.randint(1, ranks)) for _ in range(2)]
    trace.communicator = [(0, len(members), *members) for members in groups]
    trace.events = [[] for _ in trace.location]
    stacks, under_way, now = [[] for _ in trace.location], [], rng.choice((0, 10**14))

    def thread_of(rank):
        return rng.choice([at for at, (process, _) in enumerate(trace.location) if process == rank])

    def leave(at):
        event = Event(LEAVE, now, stacks[at].pop(), site=rng.randint(-1, 1))
        if event.state == 2:
            event.cargo = struct.pack(">hH3s", rng.randint(-9, 9), 3, b"a\0b")
        elif event.state == 3:
            event.io = rng.choice([(1, rng.randint(-1, 1), rng.getrandbits(40), 0, 0), (1, 0, 0, 1, 28)])
            event.offset = rng.choice((None, 0, 2**40))
        elif event.state == 4:
            event.collective = (0, rng.randint(-1, ranks - 1), rng.getrandbits(40), rng.getrandbits(40))
        trace.events[at].append(event)

    for arrow in range(rng.choice((5, 200, 2500))):
        now += rng.choice((0, 0, 1, 1234))
        at, action = rng.randrange(len(stacks)), rng.random()
        if action < 0.25:
            stacks[at].append(rng.randrange(5))
            trace.events[at].append(Event(ENTER, now, stacks[at][-1]))
        elif action < 0.5 and stacks[at]:
            leave(at)
        elif action < 0.6:
            trace.events[at].append(Event(MOMENT, now, 5, rng.randint(-1, 1), value=rng.choice((None, -1, 2**50))))
        elif action < 0.8 and under_way:
            at, event = under_way.pop(rng.randrange(len(under_way)))
            event.time = now
            trace.events[at].append(event)
        elif len(under_way) < 30:
            comm, tag, size = rng.randrange(3), rng.randrange(2), rng.getrandbits(31)
            own, peer = (rng.randrange(len(groups[comm])) for _ in range(2))
            send = Event(SEND, now, message=(comm, own, peer, tag, size))
            receive = Event(RECEIVE, now, message=(comm, peer, own, tag, size))
            fate = rng.random()
            send.arrow = receive.arrow = arrow if fate > 0.1 else None
            if fate > 0.05:
                trace.events[thread_of(groups[comm][own])].append(send)
            if not 0.05 < fate <= 0.1:
                under_way.append((thread_of(groups[comm][peer]), receive))
    for at, event in under_way:
        event.time = now
        trace.events[at].append(event)
    for at, stack in enumerate(stacks):
        while stack:
            leave(at)
    return trace


def meaning(trace, event):
    """An event with what its indices stand for."""

    def looked_up(items, index):
        return items[index] if index >= 0 else None

    state = looked_up(trace.state, event.state)
    io = event.io and (looked_up(trace.file, event.io[1]), event.io[0], *event.io[2:], event.offset)
    members = looked_up(trace.communicator, event.message[0])
    message = members and (members[2 + event.message[1]], *event.message[1:], event.arrow is None)
    values = (event.cargo, event.value, event.collective and event.collective[1:], io, message)
    return event.kind, event.time, state and state[:5] + state[6:], looked_up(trace.site, event.site), values


class Writing(Case):
    def checked(self, trace):
        path, losses = self.write(trace, "clog2")
        return strict_clog2.Log(path), losses

    def test_random_traces_are_drawn_as_they_were_and_read_back(self):
        types = Counter()
        for seed in range(24):
            with self.subTest(seed=seed):
                trace = random_trace(seed)
                log, _ = self.checked(trace)
                types += log.types
                self.assertEqual(sorted(state[:4] for state in log.states), sorted(span[:4] for span in trace.spans()))
                self.assertEqual(sorted(log.arrows), trace.arrows())
                self.assertEqual(log.unmatched, len(trace.all(SEND, RECEIVE)) - 2 * len(log.arrows))
                again = self.read(self.dir / "written")
                self.assertEqual(again.process, trace.process)
                self.assertEqual(again.arrows(), trace.arrows())
                got, wanted = ([(line, meaning(t, e)) for line, e in t.all(*range(5))] for t in (again, trace))
                self.assertEqual(got[-len(wanted) :], wanted)
        self.assertEqual(sorted(types), list(range(12)))

    def test_an_empty_trace_still_has_something_to_draw(self):
        log, _ = self.checked(Trace())
        self.assertEqual([event.name for event in log.events], [b"MPE_Comm_init"])

    def test_names_colours_and_formats_are_made_to_fit(self):
        long = b"x" * 30
        states = [State(long + b"one"), State(long + b"other"), State(long + "é".encode()), State(b"", colour=b"#f00")]
        states += [State(b"odd", form=b"n=%d f=%f"), State(b"heavy", form=b"%s")]
        events = [Event(kind, 5, state) for state in range(6) for kind in (ENTER, LEAVE)]
        events[-1].cargo = b"\0\x40" + bytes(64)
        log, losses = self.checked(one_thread(states, events))
        names = [state.name.decode() for state in log.states]
        self.assertEqual(len(set(names)), 6)
        self.assertEqual([name[:29] for name in names[:3]], ["x" * 29] * 3)
        self.assertRegex(losses, r"31 bytes: 3\n.*token that it lacks: 1\n.*left out: 1\n")

    def test_more_states_than_mpe_has_ids_for(self):
        states = [State(b"s%d" % number, is_moment=number % 2) for number in range(5000)]
        kinds = ((ENTER, LEAVE), (MOMENT,))
        log, _ = self.checked(one_thread(states, [Event(k, n, n) for n in range(5000) for k in kinds[n % 2]]))
        self.assertEqual([state.name for state in log.states], [state.name for state in states[::2]])
        self.assertEqual([event.name for event in log.events], [state.name for state in states[1::2]])

    def test_limits_are_said(self):
        deep = [Event(kind, time, 0) for time, kind in enumerate([ENTER] * 258 + [LEAVE] * 258)]
        self.assertIn("will pair wrongly: 2\n", self.checked(one_thread([State(b"deep")], deep))[1])
        sends = [Event(SEND, n, message=(0, 0, 1, 7, 2**33), arrow=n) for n in range(70)]
        receives = [Event(RECEIVE, 100 + n, message=(0, 1, 0, 7, 2**33), arrow=69 - n) for n in range(70)]
        log, losses = self.checked(two_ranks([*sends, Event(SEND, 99)], receives))
        self.assertEqual({arrow.size for arrow in log.arrows}, {LARGEST})
        self.assertRegex(losses, r"bytes: 140\n.*with their tag: 64\n.*at once: 5\n.*is unknown: 1\n")

    @pytest.mark.needs("mpich")
    def test_an_open_beneath_an_mpi_call_counts_once_in_the_ranks_time(self):
        self.run_here("mpicc.mpich", "-o", "app", SOURCE / "tests/command/sanitized/mpi_seed.c")
        self.run_here(IOGAUGE, "run", "-q", "--level", "log_detailed", "-o", "run", "--", "./app")
        self.run_here(IOGAUGE, "export", "run", "--to", "clog2", "-o", "out")
        counted, traced = (
            json.loads(self.run_here(IOGAUGE, "report", name, "--view=mpi", "--format=json").stdout)["ranks"][0]
            for name in ("run", "out")
        )
        self.assertAlmostEqual(traced["io_seconds"], counted["io_seconds"], delta=1e-6)

    def test_a_real_run_with_several_processes(self):
        script = "dd if=/dev/zero of=a_file_with_a_long_name bs=1000 count=7 status=none; echo 12345 >b; :"
        rank = {"PMI_RANK": "0", "PMI_SIZE": "1"}
        self.run_here(IOGAUGE, "run", "-q", "--level", "log", "-o", "run", "--", "sh", "-c", script, variables=rank)
        done = self.run_here(IOGAUGE, "export", "run", "--to", "clog2", "-o", "out")
        self.assertIn("further threads of their rank, since CLOG2 has one process a rank: 1\n", done.stderr)
        writes = [state for state in strict_clog2.Log(self.dir / "out").states if state.name == b"write"]
        wanted = [((0, 1), (1000, 1000 * n, b"*h_a_long_name")) for n in range(7)]
        self.assertEqual([(state.line, state.values) for state in writes][:7], wanted)
        (before,), (after,) = self.view("run", "summary"), self.view("out", "summary")
        self.assertEqual((after["bytes_written"], after["writes"]), ("7006", "8"))
        self.assertEqual((after["bytes_read"], after["reads"]), (before["bytes_read"], before["reads"]))
        refused = self.run_here(IOGAUGE, "export", "run", "--to", "clog2", "-o", "/dev/stdout", status=1)
        self.assertIn("cannot be written to a pipe", refused.stderr)


def made(records, order=">", ranks=2, table=()):
    """A file of one block. A record is a time, a place, a type and the fields of its body."""
    block = b"".join(struct.pack(f"{order}d4i{strict_clog2.BODIES[r[2]]}", r[0], *r[1], *r[2:]) for r in records)
    block = (block + struct.pack(f"{order}d4i", 1e8, 0, 0, 0, 0)).ljust(4096, b"\xaa")
    values = ["TRUE " if order == ">" else "FALSE", "TRUE ", 4096, 128, ranks, 1, 0, 600, -10, 5000, 0, 0, 0, 0, 0]
    fields = "".join(f"{title}=\0{value}\0" for title, value in zip(strict_clog2.TITLES, values, strict=True))
    entries = b"".join(struct.pack(f"{order}32x2i", *entry) for entry in table)
    preamble = f"CLOG-02.44\0{fields}{2**30}\0{5120}\0".encode().ljust(1024, b"\0")
    return preamble + block + struct.pack(f"{order}i", len(table)) + entries


def state_definition(start, final, name):
    return 0, (0, 0, 0), strict_clog2.STATEDEF, 0, start, final, 0, b"red", name, b""


def bare(time, event, place=(0, 0, 0)):
    return time, place, strict_clog2.BARE, event, 0


def message(time, rank, kind, tag=0, size=8):
    return time, (0, rank, 0), strict_clog2.MSG, kind, 0, 1 - rank, tag, size, 0


def seconds(trace):
    return sorted((span.name, span.start / 1e9, span.end / 1e9, span.leave.unfinished) for span in trace.spans())


class Reading(Case):
    def test_either_byte_order_with_own_event_numbers_and_definitions_last(self):
        for order in "<>":
            records = [bare(1, 9), bare(2, 9), bare(3, 4), bare(4, 4), state_definition(9, 4, b"twice")]
            trace = self.read(self.saved(made(records, order)))
            self.assertEqual((seconds(trace), trace.notes), ([(b"twice", 1, 4, 0), (b"twice", 2, 3, 0)], ""))

    def test_states_that_overlap_or_lack_an_end(self):
        records = [state_definition(2 * n, 2 * n + 1, name) for n, name in enumerate((b"a", b"b", b"c"))]
        records += [bare(time, event) for time, event in enumerate((5, 0, 2, 4, 1, 3))]
        trace = self.read(self.saved(made(records)))
        self.assertEqual(seconds(trace), [(b"a", 1, 4, 0), (b"b", 2, 5, 0), (b"c", 3, 4, 1)])
        self.assertRegex(trace.notes, r"no end.*: 1\n.*no start.*: 1\n.*overlap.*: 1$")

    def test_a_receive_before_its_send_is_put_off_with_what_follows_from_it(self):
        records = [
            message(1, 1, strict_clog2.RECEIVE),
            message(2, 1, strict_clog2.SEND),
            message(5, 0, strict_clog2.SEND),
        ]
        trace = self.read(self.saved(made([*records, message(6, 0, strict_clog2.RECEIVE)])))
        self.assertEqual([arrow[2:4] for arrow in trace.arrows()], [(5e9, 5e9), (5e9, 6e9)])
        self.assertIn("by up to 4000000000 ns: 1", trace.notes)
        cycle = [message(1 + n // 2, n % 2, strict_clog2.SEND if n // 2 else strict_clog2.RECEIVE) for n in range(4)]
        trace = self.read(self.saved(made(cycle)))
        self.assertEqual(len(trace.arrows()), 1)
        self.assertIn("leads to their send: 1", trace.notes)

    def test_ranks_in_communicators_and_the_tables_repeated_ids(self):
        records = [
            (0, (0, 1, 0), strict_clog2.COMM, 100, 1, 0, 1, b""),
            bare(-1, 5000, (2, 0, 0)),
            bare(2, 5000, (3, 0, 0)),
        ]
        trace = self.read(self.saved(made(records, table=[(0, 1), (1, 1), (1, 2)])))
        self.assertEqual([(line, event.time) for line, event in trace.all(MOMENT)], [((1, 0), 0)])
        self.assertIn("whose their communicator is: 1", trace.notes)

    def test_damage_is_named_with_its_offset(self):
        good = made([bare(1, 600), message(2, 0, strict_clog2.SEND), bare(3, 601)])

        def with_bytes(offset, new):
            return good[:offset] + new + good[offset + len(new) :]

        for content, complaint in [
            (good[:700], "offset 700"),
            (good.replace(b"02.44", b"02.43"), "version"),
            (good.replace(b"4096", b"-409"), f"offset {good.index(b'4096')}: .*block size"),
            (good.replace(b"4096", b"0064"), "offset 1056: a record crosses"),
            (good.replace(b"5120", b"9216"), "offset 1136: the log ends"),
            (with_bytes(1056, struct.pack(">d", float("nan"))), "offset 1056: the time"),
            (with_bytes(1068, b"\0\0\0\2"), "offset 1056: the rank 2"),
            (with_bytes(1072, b"\xff"), "offset 1056: the thread"),
            (with_bytes(1076, b"\0\0\0\x0c"), "offset 1056: 12 is no type"),
            (with_bytes(1080, b"\0"), "offset 1056: a message's kind"),
        ]:
            self.assertRegex(self.refusal(content), complaint)

    def test_a_truncated_file_gives_what_it_holds(self):
        whole = made([bare(1, 160), bare(2, 161), bare(3, 154), bare(4, 155), state_definition(160, 161, b"MPI_Send")])
        trace = self.read(self.saved(whole[: 1024 + 3 * 32 + 30]))
        self.assertEqual(seconds(trace), [(b"MPI_Recv", 3, 3, 1), (b"MPI_Send", 1, 2, 0)])
        self.assertIn("truncated: its records stop at offset 1120", self.run_here(IOGAUGE, "report", "input").stdout)

    def test_regions_hold_what_happened_inside_them(self):
        records = [state_definition(600, 601, b"outer"), state_definition(602, 603, b"inner")]
        records += [bare(time, event) for time, event in enumerate((600, 602, 600, 160, 161, 601, 603, 601))]
        rows = {row["name"]: row for row in self.view(self.saved(made(records)), "regions")}
        found = {name: [float(row[c]) for c in ("calls", "seconds", "self_seconds")] for name, row in rows.items()}
        self.assertEqual(found, {"outer": [2, 7, 5], "inner": [1, 5, 2]})

    def test_the_checker_notices_each_broken_rule(self):
        events = [Event(ENTER, 1, 0), Event(LEAVE, 2000, 0)]
        log = strict_clog2.Log(self.write(one_thread([State(b"s", colour=b"gold", form=b"%d")], events), "clog2")[0])
        final = log.records[-2].offset
        for content in [
            log.data.replace(b"TRUE \0", b"TRUE\0\0", 1),
            log.data.replace(b"gold", b"#f00"),
            log.data.replace(b"%d", b"%f"),
            log.data[:-40],
            log.data[:final] + bytes(8) + log.data[final + 8 :],
            log.data[: final + 19] + b"\1" + log.data[final + 20 :],
            log.data[: final + 24] + b"\1" + log.data[final + 25 :],
        ]:
            self.assertRaises(strict_clog2.Broken, strict_clog2.Log, self.saved(content))


@pytest.mark.full
class Scale(Case):
    def test_ten_million_events_are_written_and_read_in_256_mib(self):
        self.run_here(TRACE_TEXT, "many", "10000000", "large")
        for step in ("export large --to clog2 -o again", "report again --view mpi --format csv -o mpi.csv"):
            self.assertLess(peak_memory_of(IOGAUGE, *step.split(), cwd=self.dir), 256 << 20)
        (row,) = parse_csv((self.dir / "mpi.csv").read_text())
        self.assertEqual((row["calls"], row["bytes_sent"]), ("2500000", "20000000"))
