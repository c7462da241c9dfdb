#!/usr/bin/env python3
"""Counts the bytes that copying a file moves.

Run with: LD_LIBRARY_PATH=$(pkg-config --variable=libdir papi) python3 count_copy.py FROM TO
"""

import ctypes
import shutil
import sys

EVENTS = ("iogauge:::READ_BYTES", "iogauge:::WRITE_BYTES")
PAPI_NULL = -1
PAPI_LIB_VERSION = 21

papi = ctypes.CDLL("libpapi.so")
papi.PAPI_strerror.restype = ctypes.c_char_p


def check(status: int) -> None:
    if status < 0:
        sys.exit(f"PAPI: {papi.PAPI_strerror(status).decode()}")


def main(source: str, target: str) -> None:
    # Without papi.h, the library itself has to say which major and minor version it expects.
    check(papi.PAPI_library_init(papi.PAPI_get_opt(PAPI_LIB_VERSION, None) & 0xFFFF0000))
    event_set = ctypes.c_int(PAPI_NULL)
    check(papi.PAPI_create_eventset(ctypes.byref(event_set)))
    for event in EVENTS:
        check(papi.PAPI_add_named_event(event_set, event.encode()))

    values = (ctypes.c_longlong * len(EVENTS))()
    check(papi.PAPI_start(event_set))
    shutil.copyfile(source, target)
    check(papi.PAPI_stop(event_set, values))

    for event, value in zip(EVENTS, values, strict=True):
        print(event, value)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
