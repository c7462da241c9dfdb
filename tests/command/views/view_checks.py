"""What the tests of the views share."""

import shlex
from pathlib import Path

from harness import BUILD
from judged import ON_SLOW_DISK
from recorded import measure

OPERATE = BUILD / "tests/command/views/operate"


def measure_script(script, **options):
    """`$OPERATE` is the workload, and `slowly` runs it on the slow disk.

    The last `true` keeps the shell from becoming the last command.
    """
    slowly = f"slowly() {{ {shlex.join(map(str, [*ON_SLOW_DISK, OPERATE]))} $@; }}"
    return measure("sh", "-c", f"OPERATE={shlex.quote(str(OPERATE))}; {slowly}; {script}; true", **options)


def view(recorded, name, key, *options):
    """Gives the rows by one of their columns, with paths in the test's folder made relative."""
    rows = recorded.rows("--view", name, *options)
    here = str(Path.cwd())
    by_key = {"." if row[key] == here else row[key].removeprefix(f"{here}/"): row for row in rows}
    assert len(by_key) == len(rows)
    return by_key


def sums(rows, *columns):
    return {column: sum(int(row[column] or 0) for row in rows) for column in columns}


def mount_of(path):
    path = Path(path).resolve()
    return str(next(folder for folder in (path, *path.parents) if folder.is_mount()))
