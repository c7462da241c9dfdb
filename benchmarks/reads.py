"""Prints the nanoseconds that a read takes from the given depth of Python frames, and how many reads it made."""

import os
import sys
import time

BATCHES, READS = 200, 1000


def time_reads(depth: int) -> float:
    if depth > 2:
        return time_reads(depth - 1)
    read, descriptor = os.read, os.open("big", os.O_RDONLY)
    batches = []
    for _ in range(BATCHES):
        start = time.perf_counter_ns()
        for _ in range(READS):
            read(descriptor, 1)
        batches.append(time.perf_counter_ns() - start)
    return sorted(batches)[BATCHES // 2] / READS


print(time_reads(int(sys.argv[1])), BATCHES * READS)
