#!/usr/bin/env python3
"""Checks a merged CLOG2 file against every rule of the format and of its two readers, and pairs it as Jumpshot does.

Usage: strict_clog2.py FILE...
It shares nothing with iogauge's reader.
"""

import re
import struct
import sys
from collections import Counter, defaultdict, deque, namedtuple
from pathlib import Path

TITLES = """is_big_endian is_finalzed block_size num_buffered_blocks max_comm_world_size max_thread_count
known_eventID_start user_eventID_start known_solo_eventID_start user_solo_eventID_start known_stateID_count
user_stateID_count known_solo_eventID_count user_solo_eventID_count commtable_fptr""".split()
ENDLOG, ENDBLOCK, STATEDEF, EVENTDEF, CONSTDEF, BARE, CARGO, MSG, COLL, COMM, SRCLOC, SHIFT = range(12)
BODIES = "_ _ 4i24s32s40s 2i24s32s40s 2i32s 2i 2i32s 6i 4i 4i32s 2i40s d".replace("_", "0s").split()
SEND, RECEIVE = -101, -102
TOKENS = {"h": "h", "d": "i", "l": "q", "x": "I", "X": "Q", "e": "f", "E": "d"}

Record = namedtuple("Record", "offset time comm rank thread type body")
# A line is a world rank and a thread; times are in nanoseconds.
State = namedtuple("State", "line name start end values")
Event = namedtuple("Event", "line name time values")
Arrow = namedtuple("Arrow", "sender receiver start end tag size")


class Broken(Exception):
    pass


def need(condition, rule, record=None):
    if not condition:
        raise Broken(f"{rule}: {record}" if record else rule)


def text(field):
    need(b"\0" in field, "a string ends with NUL")
    return field[: field.index(b"\0")]


def values_of(form, cargo):
    values = []
    for token in re.findall(rb"%(.)", form):
        code = "H" if token == b"s" else TOKENS[token.decode()]
        need(len(cargo) >= struct.calcsize(code), "the tokens fit the cargo")
        (value,), cargo = struct.unpack_from(">" + code, cargo), cargo[struct.calcsize(code) :]
        if token == b"s":
            need(len(cargo) >= value, "a string fits the cargo")
            value, cargo = cargo[:value], cargo[value:]
        values.append(value)
    return tuple(values)


class Log:
    def __init__(self, path):
        self.data = Path(path).read_bytes()
        self.read_preamble()
        self.records = list(self.read_blocks())
        self.types = Counter(record.type for record in self.records)
        self.read_table()
        self.states, self.events, self.arrows = [], [], []
        self.world_ranks = {}
        self.roles = self.reserved_roles()
        self.definitions = {}
        self.open = defaultdict(deque)
        self.waiting = {SEND: defaultdict(deque), RECEIVE: defaultdict(deque)}
        self.pair()
        self.unmatched = sum(len(queue) for queues in (self.open, *self.waiting.values()) for queue in queues.values())
        need(self.states or self.events or self.arrows, "there is something to draw")

    def read_preamble(self):
        need(len(self.data) >= 1024, "the preamble is whole")
        strings = self.data[:1024].decode("latin-1").split("\0")
        need(strings[0] == "CLOG-02.44", "the version")
        need(strings[1:30:2] == [title + "=" for title in TITLES], "the titles")
        need(strings[2] == strings[4] == "TRUE ", "big-endian and finalized, with the space")
        self.preamble = dict(zip(TITLES[2:], map(int, strings[6:31:2]), strict=True))
        need(strings[31] == str(2**30) and int(strings[32]) < 2**30, "the table's offset has three parts")
        self.table_offset = int(strings[30]) * 2**30 + int(strings[32])
        self.block_size = self.preamble["block_size"]
        need([self.preamble[title] for title in TITLES[6:10]] == [0, 600, -10, 5000], "the first ids")
        need(self.block_size % 8 == 0 and self.table_offset > 1024, "there are blocks")
        need((self.table_offset - 1024) % self.block_size == 0, "blocks are whole")
        need(self.table_offset + 4 <= len(self.data), "there is a table")

    def read_blocks(self):
        for block in range(1024, self.table_offset, self.block_size):
            offset, end, kind = block, block + self.block_size, None
            while kind not in (ENDLOG, ENDBLOCK):
                need(offset + 24 <= end, "a block has an end record")
                *head, kind = struct.unpack_from(">d4i", self.data, offset)
                need(0 <= kind < len(BODIES), "a known type", offset)
                size = 24 + struct.calcsize(">" + BODIES[kind])
                need(offset + size <= end, "a record stays in its block", offset)
                yield Record(offset, *head, kind, struct.unpack_from(">" + BODIES[kind], self.data, offset + 24))
                offset += size
            need((kind == ENDLOG) == (end == self.table_offset), "only the last block ends the log", offset)
            need(head[1:] == [0, 0, 0] and (kind == ENDBLOCK or head[0] == 1e8), "an end record's head", offset)

    def read_table(self):
        (count,) = struct.unpack_from(">i", self.data, self.table_offset)
        need(len(self.data) == self.table_offset + 4 + 40 * count, "the table ends the file")
        self.table = list(struct.iter_unpack(">32s2i", self.data[self.table_offset + 4 :]))
        need(count >= 2, "the world and rank 0's self are in the table")
        for index, (_, number, kind) in enumerate(self.table):
            need(-1 <= kind <= 3 and (number == index or (kind == 2 and number < index)), "an entry's id", index)
        distinct = [gid for gid, _, kind in self.table if kind != 2]
        need(len(set(distinct)) == len(distinct), "global ids differ")

    def reserved_roles(self):
        """By event: the start and final event of its state, or itself alone."""
        roles = {}
        for first, title in ((0, "known_stateID_count"), (600, "user_stateID_count")):
            for start in range(first, first + 2 * self.preamble[title], 2):
                roles[start] = roles[start + 1] = (start, start + 1)
        for first, title in ((-10, "known_solo_eventID_count"), (5000, "user_solo_eventID_count")):
            roles.update({event: (event,) for event in range(first, first + self.preamble[title])})
        return roles

    def pair(self):
        records = [record for record in self.records if record.type != ENDLOG]
        for record, following in zip(records, records[1:], strict=False):
            need(0 <= record.time <= following.time, "times never fall", following)
            need(record.type != ENDBLOCK or record.time == following.time, "ENDBLOCK has the next time", record)
        # The names of MPI's states may come last.
        for record in records:
            if record.type in (STATEDEF, EVENTDEF):
                self.definitions[self.events_of(record)] = [text(field) for field in record.body[-3:]]
        steps = {STATEDEF: self.define, EVENTDEF: self.define, COMM: self.join, MSG: self.message}
        steps |= {BARE: self.event, CARGO: self.event, COLL: self.line_of, SRCLOC: self.line_of}
        for record in records:
            need(0 <= record.comm < len(self.table), "the communicator is in the table", record)
            need(0 <= record.rank < self.preamble["max_comm_world_size"], "the rank is in range", record)
            need(0 <= record.thread < self.preamble["max_thread_count"], "the thread is in range", record)
            need(record.type != CONSTDEF or record.body[0] == -201, "a constant's kind", record)
            steps.get(record.type, id)(record)

    @staticmethod
    def events_of(definition):
        return definition.body[1:3] if definition.type == STATEDEF else definition.body[:1]

    def define(self, record):
        events = self.events_of(record)
        colour, name, form = self.definitions[events]
        need(re.fullmatch(rb"[A-Za-z][A-Za-z0-9 ]*(:.*)?", colour), "a colour's name", record)
        need(name, "a name is not empty", record)
        need(b"%" not in re.sub(rb"%[hdlxXeEs]", b"", form), "known tokens", record)
        need(all(self.roles.setdefault(event, events) == events for event in events), "no straddling", record)

    def join(self, record):
        kind, comm, rank, world_rank, gid = record.body
        need(kind in (0, 1, 10, 100, 101, 102, 1000), "a communicator event's kind", record)
        if kind == 10:
            need(record.body[1:] == (-999999999, -1, -1, bytes(32)), "a freed communicator's body", record)
            return
        need(0 <= comm < len(self.table) and self.table[comm][0] == gid, "the table agrees", record)
        if kind != 102:
            need(0 <= rank < self.preamble["max_comm_world_size"], "the rank is in range", record)
            need(self.world_ranks.setdefault((comm, rank), world_rank) == world_rank, "one process a rank", record)

    def line_of(self, record):
        need((record.comm, record.rank) in self.world_ranks, "a COMMEVT came first", record)
        return self.world_ranks[record.comm, record.rank], record.thread

    def event(self, record):
        need(record.body[0] in self.roles, "the event is defined", record)
        events = self.roles[record.body[0]]
        _, name, form = self.definitions.get(events, (b"", b"", b""))
        line, time = self.line_of(record), round(record.time * 1e9)
        values = values_of(form, record.body[2]) if record.type == CARGO else ()
        starts = self.open[record.comm, record.rank, record.thread, events]
        if len(events) == 1:
            self.events.append(Event(line, name, time, values))
        elif record.body[0] == events[0]:
            starts.append((time, values))
        else:
            need(starts, "a final event has a start", record)
            start, first_values = starts.popleft()
            self.states.append(State(line, name, start, time, values or first_values))

    def message(self, record):
        kind, peer_comm, peer, tag, size, _ = record.body
        need(kind in (SEND, RECEIVE) and size >= 0, "a message's kind and size", record)
        need(0 <= peer_comm < len(self.table), "the peer's communicator is in the table", record)
        need(0 <= peer < self.preamble["max_comm_world_size"], "the peer is in range", record)
        ends = ((record.comm, record.rank), (peer_comm, peer))
        key = (ends if kind == SEND else ends[::-1], tag)
        own = (self.line_of(record), round(record.time * 1e9), size)
        others = self.waiting[SEND + RECEIVE - kind][key]
        if not others:
            self.waiting[kind][key].append(own)
            return
        send, receive = (own, others.popleft()) if kind == SEND else (others.popleft(), own)
        self.arrows.append(Arrow(send[0], receive[0], send[1], receive[1], tag, send[2]))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        log = Log(name)
        counts = (len(log.states), len(log.events), len(log.arrows), log.unmatched)
        print("{}: {} states, {} events, {} arrows, {} unmatched".format(name, *counts))
