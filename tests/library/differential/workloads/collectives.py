"""mpi4py 4.1 looks for MPI 4's large-count functions at each call, and Open MPI 5 has none of them."""

from array import array
from pathlib import Path

import mpi4py
from mpi4py import MPI

world = MPI.COMM_WORLD
total = array("i", [0])
world.Allreduce(array("i", [world.rank + 1]), total)
word = array("i", [42 if world.rank == 0 else 0])
world.Bcast(word)
sums, words = array("i", [0, 0]), array("i", [0, 0])
world.Gather(total, sums)
world.Gather(word, words)
# Only one rank prints, because the order of two ranks' lines would vary.
if world.rank == 0:
    vendor, version = MPI.get_vendor()
    release = ".".join(mpi4py.__version__.split(".")[:2])
    line = f"mpi4py {release} on {vendor} {version[0]}: sums {list(sums)}, words {list(words)}\n"
    Path("result").write_text(line)
    print(line, end="")
