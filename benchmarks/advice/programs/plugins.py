"""Searches a list of folders for its settings in every step. Mended, it remembers what it found."""

import os
import sys

PLACES = [f"plugin{number}/settings" for number in range(50)] + ["input"]


def find_settings() -> str:
    return next(place for place in PLACES if os.access(place, os.R_OK))


mode, steps = sys.argv[1], int(sys.argv[2])
found = ""
for step in range(steps):
    if step == 0 or mode != "mended":
        found = find_settings()
print(found)
