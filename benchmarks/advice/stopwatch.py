"""Runs a command, and writes its elapsed seconds to a file. Usage: stopwatch.py FILE COMMAND...

It runs inside the slow mount, so that the time to mount is left out.
"""

import subprocess
import sys
import time
from pathlib import Path

start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
Path(sys.argv[1]).write_text(str(time.perf_counter() - start))
sys.exit(status)
