"""The same transfers as language.c. Python loads the MPI library late, and keeps its symbols local."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.Get_rank()
received = array("i", [0] * 20)
if rank == 0:
    world.Send(array("i", [0] * 10), 1)
else:
    world.Recv(received)
MPI.Request.Waitall([world.Irecv(received, 1 - rank, 1), world.Isend(array("i", [0] * 3), 1 - rank, 1)])
sums = array("i", [rank + 1] * 2)
world.Allreduce(MPI.IN_PLACE, sums)
world.Allgather(MPI.IN_PLACE, array("i", [0] * 8))
assert list(sums) == [3, 3]
