#!/usr/bin/env python3
"""Loads a report into pandas, and prints the bytes that each folder took. Usage: load_csv.py INPUT"""

import io
import os
import subprocess
import sys

import pandas  # type: ignore

command = ["iogauge", "report", sys.argv[1], "--view", "files", "--per-rank", "--format", "csv"]
report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

# Only an empty cell is unknown. Int64 can hold that, where floats would round large counts.
counts = dict.fromkeys(["bytes_read", "bytes_written", "reads", "writes"], "Int64")
files = pandas.read_csv(io.StringIO(report), dtype=counts, keep_default_na=False, na_values=[""])

files["folder"] = files["path"].map(lambda path: os.path.dirname(path) or path)
folders = files.groupby("folder")[list(counts)].sum(min_count=1)
print(folders.sort_values("bytes_written", ascending=False).to_string())
