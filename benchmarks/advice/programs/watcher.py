"""Asks in every step whether its settings have changed. Mended, it asks every 1,000 steps."""

import os
import sys

mode, steps = sys.argv[1], int(sys.argv[2])
interval = 1000 if mode == "mended" else 1
versions = set()
total = 0
for step in range(steps):
    if step % interval == 0:
        versions.add(os.stat("input").st_mtime_ns)
    total += step * step
print(total, len(versions))
