#!/usr/bin/env python3
"""Writes the wrappers of liblmpe that log a state and no more. Usage: generate_states.py MPI_TABLE OUTPUT SOURCE...

They are for the table's functions that no SOURCE wraps. Every argument of those fits in a word.
"""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PARENTS = ("comm", "comm_old", "local_comm", "intercomm")
CHILDREN = ("newcomm", "newintercomm", "newintracomm", "comm_cart", "comm_graph", "comm_dist_graph")
# The first one's communicator is not ready when it returns; the others' have members that are not in this log.
NOT_FOLLOWED = ("MPI_Comm_idup", "MPI_Comm_accept", "MPI_Comm_connect", "MPI_Comm_join")

HEAD = """#include "call.hpp"
using namespace iogauge::mpe;
using Word = intptr_t;
"""


def wrapped_by_hand(sources: list[str]) -> set[str]:
    text = "".join(Path(source).read_text() for source in sources)
    names = re.findall(r"^WRAPPER\((\w+)", text, re.MULTILINE)
    for blocking, immediate in re.findall(r"^SEND_MODE\((\w+), (\w+)\)", text, re.MULTILINE):
        names += [blocking, immediate, blocking + "_init"]
    return {"MPI_" + name for name in names}


def wrapper(name: str, parameters: list[str]) -> Iterator[str]:
    """Its symbols have C++ names of their own, since mpi.h declares the real ones with other types."""
    declared = ", ".join(f"Word word{at}" for at in range(len(parameters)))
    followed = name not in NOT_FOLLOWED
    parents = [at for at, it in enumerate(parameters) if it in PARENTS and name != "MPI_Comm_join"]
    children = [at for at, it in enumerate(parameters) if it in CHILDREN and followed]
    real = f"real({', '.join(f'word{at}' for at in range(len(parameters)))})"
    yield f'[[gnu::visibility("default")]] int logged_{name}({declared}) asm("{name}");'
    yield f"int logged_{name}({declared}) {{"
    yield f'    static State state("{name}");'
    yield f'    static const auto real = reinterpret_cast<decltype(&logged_{name})>(real_function("P{name}"));'
    yield f"    const Call call(state{f', (MPI_Comm)word{parents[0]}' if parents else ''});"
    yield f"    return {f'call.made({real}, (MPI_Comm*)word{children[0]})' if children else real};\n}}"
    yield f'[[gnu::visibility("default"), gnu::alias("{name}")]] int logged_P{name}({declared}) asm("P{name}");'


def main() -> None:
    table, output, *sources = sys.argv[1:]
    lines = [line for line in Path(table).read_text().splitlines() if not line.startswith("#")]
    by_hand = wrapped_by_hand(sources)
    code = [HEAD]
    for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        if row["name"] not in by_hand:
            code += wrapper(row["name"], row["parameters"].replace("-", "").split())
    Path(output).write_text("\n".join(code) + "\n")


if __name__ == "__main__":
    main()
