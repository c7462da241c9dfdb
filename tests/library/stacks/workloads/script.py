"""Makes calls from known lines, in the way that its argument names. It must run on Python 3.8."""

import asyncio
import ctypes
import gzip
import multiprocessing
import os
import signal
import sqlite3
import sys
import threading
import time

out = os.open("data", os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def leaf(size):
    os.write(out, bytes(size))  # site: python leaf


def one_way():
    for _ in range(3000):
        leaf(1)  # site: python one way


def another_way():
    for _ in range(2000):
        leaf(1)  # site: python another way


def generate():
    for _ in range(3):
        yield os.write(out, bytes(5))  # site: python generator


async def wait():
    await asyncio.sleep(0)
    os.write(out, bytes(7))  # site: python coroutine


class Made:
    def __init__(self):
        os.write(out, bytes(2))  # site: python constructor


def known():
    one_way()  # site: python calls one way
    another_way()  # site: python calls another way
    # These two have one native stack, which is cached long before the loop ends.
    for _ in range(2000):
        os.write(out, bytes(3))  # site: python first of two
        os.write(out, bytes(4))  # site: python second of two
    list(generate())
    asyncio.run(wait())
    for _ in range(100):
        Made()  # site: python construction
    with open("packed", "wb", buffering=0) as raw:
        gzip.GzipFile(fileobj=raw, mode="wb").close()  # site: python gzip
    database = sqlite3.connect("base", isolation_level=None)
    database.execute("create table numbers (number)")  # site: python sqlite


def work():
    for _ in range(5000):
        os.write(out, bytes(6))  # site: python worker


def threads():
    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for _ in range(5000):
        leaf(1)
    for worker in workers:
        worker.join()


def processes():
    leaf(1)
    for method in ("fork", "spawn", "forkserver"):
        worker = multiprocessing.get_context(method).Process(target=work)
        worker.start()
        worker.join()


def compiled():
    """Each code object is freed before the next is made, and writes as many bytes as the number of its line."""
    for line in range(1, 1001):
        exec(compile("\n" * (line - 1) + "os.write(out, bytes(line))", "made.py", "exec"))


def long_code():
    """The same in one code object, whose lines lie far apart, are long, and are not in order."""
    source, line = "", 0
    for gap in range(0, 600, 7):
        line += gap + 1
        source += "\n" * gap + f"os.write(out, bytes({line}{' + len([])' * (gap % 100)}))\n"
    source += f"for _ in range(1, os.write(out, bytes({line + 1}))):" + "\n" * 500 + "    pass\n"
    exec(compile(source, "made.py", "exec"))


def names():
    for name in ("é", "数据", "\U0001f40d", "\udcff"):
        exec(compile("def größe(): os.write(out, bytes(1))\ngröße()", name + ".py", "exec"))


def package():
    import installed

    installed.save(out, 200)  # site: python package


def compare(_left, _right):
    leaf(1)  # site: python comparison
    return 0


def callback():
    comparison = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, comparison)  # site: python sort


def recurse(depth):
    return depth and recurse(depth - 1)


def signals():
    """The interpreter's own handler writes a byte, while frames and their memory come and go."""
    os.set_blocking(out, False)
    signal.set_wakeup_fd(out)
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
    while os.fstat(out).st_size < 2000:
        list(map(recurse, range(0, 600, 50)))
    signal.setitimer(signal.ITIMER_REAL, 0)


def read_forever(depth):
    if depth:
        read_forever(depth - 1)
    zeroes = os.open("/dev/zero", os.O_RDONLY)
    while True:
        os.read(zeroes, 1)  # site: python daemon


def daemons():
    for _ in range(4):
        threading.Thread(target=read_forever, args=(200,), daemon=True).start()
    time.sleep(0.02)


def abandoned():
    """A thread ends amid its frames, and libc then removes a file for it."""
    libc, key, name = ctypes.CDLL(None), ctypes.c_uint(), ctypes.create_string_buffer(b"data")
    libc.pthread_key_create(ctypes.byref(key), libc.unlink)

    def leave():
        libc.pthread_setspecific(key, name)
        libc.pthread_exit(None)

    threading.Thread(target=leave, daemon=True).start()
    while len(os.listdir("/proc/self/task")) > 1:
        time.sleep(0.01)


def small_writes():
    for _ in range(200_000):
        os.write(out, b"x")  # site: python small writes


if __name__ == "__main__":
    globals()[sys.argv[1]]()  # site: python main
