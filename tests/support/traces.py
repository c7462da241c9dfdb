"""What the tests of CLOG2 and tlog share: traces as trace_text prints and parses them."""

from collections import namedtuple
from dataclasses import dataclass, field

from harness import BUILD, IOGAUGE, Scratch

TRACE_TEXT = BUILD / "tests/command/clog2/trace_text"

ENTER, LEAVE, MOMENT, SEND, RECEIVE = range(5)
IO, MPI, REGION, OPENMP = range(4)

Process = namedtuple("Process", "rank host clock_shift", defaults=(b"", 0))
State = namedtuple("State", "name family kind construct is_moment colour form", defaults=(REGION, 0, 0, 0, b"", b""))
Span = namedtuple("Span", "line name start end leave")  # a line is a rank and a thread


@dataclass
class Event:
    kind: int
    time: int
    state: int = -1
    site: int = -1
    unfinished: int = 0
    cargo: bytes = b""
    message: tuple = (-1, 0, 0, 0, 0)  # communicator, own member, peer, tag, bytes
    arrow: int | None = None
    value: int | None = None
    collective: tuple | None = None  # communicator, root, received, sent
    io: tuple | None = None  # operation, file, bytes, failed, error
    offset: int | None = None

    def words(self):
        words = [self.kind, self.time, self.state, self.site, self.unfinished, self.cargo, *self.message]
        for part in (self.arrow, self.value, self.collective, self.io, *([self.offset] if self.io else [])):
            words += [0] if part is None else [1, *part] if isinstance(part, tuple) else [1, part]
        return words

    @classmethod
    def of(cls, words):
        rest = iter(words[11:])

        def optional(count):
            values = tuple(next(rest) for _ in range(count)) if next(rest, 0) else None
            return values[0] if values and count == 1 else values

        return cls(*words[:6], tuple(words[6:11]), *map(optional, (1, 1, 4, 5, 1)))


@dataclass
class Trace:
    process: list = field(default_factory=list)
    location: list = field(default_factory=list)  # process, thread
    state: list = field(default_factory=list)
    communicator: list = field(default_factory=list)  # first group, size, members...
    file: list = field(default_factory=list)
    site: list = field(default_factory=list)
    note: list = field(default_factory=list)
    events: list = field(default_factory=list)  # by location
    end: int = 0

    def text(self):
        lists = ("process", "location", "state", "communicator", "file", "site")
        rows = [(name, *item) for name in lists for item in getattr(self, name)]
        rows += [("event", at, *event.words()) for at, events in enumerate(self.events) for event in events]
        return "\n".join(" ".join("x" + w.hex() if isinstance(w, bytes) else str(w) for w in row) for row in rows)

    @classmethod
    def of(cls, text):
        trace = cls()
        for name, *words in map(str.split, text.splitlines()):
            words = [bytes.fromhex(word[1:]) if word[0] == "x" else int(word) for word in words]
            if name == "end":
                trace.end = words[0]
            elif name == "event":
                trace.events[words[0]].append(Event.of(words[1:]))
            else:
                getattr(trace, name).append({"process": Process._make, "state": State._make}.get(name, tuple)(words))
                trace.events += [[]] if name == "location" else []
        return trace

    @property
    def notes(self):
        return "\n".join(note.decode() for (note,) in self.note)

    def line(self, location):
        process, thread = self.location[location]
        return self.process[process].rank, thread

    def all(self, *kinds):
        return [(self.line(at), e) for at, events in enumerate(self.events) for e in events if e.kind in kinds]

    def spans(self):
        """Also checks what every trace promises."""
        spans = []
        for location, events in enumerate(self.events):
            times = [event.time for event in events]
            assert times == sorted(times)
            stack = []
            for event in events:
                if event.kind == ENTER:
                    stack.append(event)
                elif event.kind == LEAVE:
                    enter = stack.pop()
                    assert enter.state == event.state
                    spans.append(Span(self.line(location), self.state[event.state].name, enter.time, event.time, event))
            assert not stack
        return spans

    def arrows(self):
        """As the strict checker gives them."""
        ends = {kind: [(line, e) for line, e in self.all(kind) if e.arrow is not None] for kind in (SEND, RECEIVE)}
        receives = {event.arrow: (line, event) for line, event in ends[RECEIVE]}
        assert sorted(event.arrow for _, event in ends[SEND]) == sorted(event.arrow for _, event in ends[RECEIVE])
        assert len(receives) == len(ends[RECEIVE])
        arrows = []
        for line, send in ends[SEND]:
            other_line, receive = receives[send.arrow]
            assert send.time <= receive.time
            assert send.message[:3] == (receive.message[0], receive.message[2], receive.message[1])
            arrows.append((line, other_line, send.time, receive.time, *send.message[3:]))
        return sorted(arrows)


class Case(Scratch):
    maxDiff = 4000

    def run_here(self, *command, **options):
        return super().run_here(*command, **{"input": "", "errors": "replace", **options})

    def saved(self, content):
        (self.dir / "input").write_bytes(content)
        return self.dir / "input"

    def read(self, path):
        trace = Trace.of(self.run_here(TRACE_TEXT, "print", path).stdout)
        trace.spans(), trace.arrows()
        self.assertLessEqual(max((events[-1].time for events in trace.events if events), default=0), trace.end)
        return trace

    def write(self, trace, layout):
        """Returns the file and the losses."""
        return self.dir / "written", self.run_here(TRACE_TEXT, layout, "written", input=trace.text()).stdout

    def refusal(self, content):
        done = self.run_here(IOGAUGE, "report", self.saved(content), status=1)
        self.assertIn("input", done.stderr)
        return done.stderr

    def view(self, path, name):
        return self.rows(path, "--view", name)
