#!/usr/bin/env python3
"""Compares counters in darshan-parser's line format with a case's expected values.

usage: compare.py [--darshan] CASE.tsv OUTPUT.txt     (OUTPUT may be - for standard input)
Exit status: 0 if all values agree, 1 if some do not, 2 if a file cannot be used.
"""

import argparse
import os
import sys
from collections import defaultdict

ABSENT = "absent"


def rows(path):
    with sys.stdin if path == "-" else open(path, errors="replace") as lines:
        return [line.rstrip("\r\n").split("\t") for line in lines if line.strip() and not line.startswith("#")]


def same(want, got):
    try:
        return int(want) == int(got)
    except ValueError:
        return want == got


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--darshan", action="store_true", help="expect Darshan's own values, errors included")
    parser.add_argument("expected", metavar="CASE.tsv")
    parser.add_argument("output", metavar="OUTPUT.txt")
    args = parser.parse_args()
    try:
        expected, output = rows(args.expected), rows(args.output)
    except OSError as error:
        parser.error(str(error))
    if not expected or any(len(row) < 3 for row in expected):
        parser.error(f"{args.expected}: expected lines of file, counter and value")

    values = defaultdict(list)
    names = {}
    for row in output:
        if len(row) >= 6:
            module, _rank, record, counter, value, path = row[:6]
            values[os.path.basename(path), counter].append(value)
            if module == "POSIX":
                names[record] = os.path.basename(path)

    agree = 0
    for name, counter, right, *darshan in expected:
        want = darshan[0] if args.darshan and darshan else right
        found = values.get((name, counter), [ABSENT])
        if counter == "POSIX_RENAMED_FROM":  # a record id depends on the directory, so compare the name behind it
            found = ["@" + names[v] if v != "0" and v in names else v for v in found]
        if len(found) == 1 and same(want, found[0]):
            agree += 1
            continue
        got = found[0] if len(found) == 1 else f"{len(found)} records ({', '.join(found)})"
        note = " (Darshan's error)" if darshan and same(darshan[0], got) else ""
        print(f"{name}\t{counter}\texpected {want}\tgot {got}{note}")
    print(f"{agree} of {len(expected)} values agree")
    return 0 if agree == len(expected) else 1


if __name__ == "__main__":
    sys.exit(main())
