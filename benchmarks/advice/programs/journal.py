"""Syncs its journal after every entry. Mended, it syncs once, at the end."""

import os
import sys

mode, entries = sys.argv[1], int(sys.argv[2])
with open("output", "w", buffering=1 << 20) as journal:
    for number in range(1, entries + 1):
        journal.write(f"entry {number} is done\n")
        if mode != "mended" or number == entries:
            journal.flush()
            os.fsync(journal.fileno())
