"""Loads each sample of a data set from a file of its own. Mended, it loads them from one packed file."""

import sys
import zlib

SAMPLE_BYTES = 2048
mode, samples = sys.argv[1], int(sys.argv[2])
checksum = 0
if mode == "mended":
    with open("packed", "rb", buffering=1 << 20) as packed:
        for _ in range(samples):
            checksum = zlib.crc32(packed.read(SAMPLE_BYTES), checksum)
else:
    for number in range(samples):
        with open(f"samples/{number}", "rb") as sample:
            checksum = zlib.crc32(sample.read(), checksum)
print(checksum)
