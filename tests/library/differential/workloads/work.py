"""Threads and pools of processes write files, and a child sorts them into a pipe."""

import multiprocessing
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def write_part(label, count):
    numbers = range(1, count + 1)
    Path(f"part-{label}-{count}").write_text("".join(f"{number}\n" for number in numbers))
    return sum(numbers)


if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(method, pool.starmap(write_part, [(method, 100), (method, 200)]))
    with ThreadPoolExecutor(2) as threads:
        print("threads", list(threads.map(write_part, ["thread", "thread"], [100, 200])))
    Path("result").write_bytes(subprocess.check_output(["sort", "-n", *Path().glob("part-*")]))
