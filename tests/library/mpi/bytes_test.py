"""The rules of docs/reference/mpi-bytes.md. An integer has 4 bytes."""

import pytest
from harness import SOURCE, only_with
from mpi_jobs import check_counts, functions_in, measure_job, messages_in, workload

LANGUAGE_TRANSFERS = {
    "Send": [(1, 40, 0), ()],
    "Recv": [(), (1, 0, 40)],
    "Irecv": (1, 0, 12),
    "Isend": (1, 12, 0),
    "Waitall": (1,),
    "Allreduce": (1, 8, 8),
    "Allgather": (1, 16, 32),
    "Finalize": (1,),
}


def play(mpi, program, scenario, ranks=2):
    return measure_job(mpi, workload(program, mpi), scenario, ranks=ranks)


def with_nonblocking_forms(blocking):
    return blocking | {f"I{name.lower()}": counts for name, counts in blocking.items()}


@pytest.mark.parametrize("language", ["c", "cpp", "mpif_h", "mpi", "mpi_f08"])
def test_each_bindings_calls_count_once_and_its_sentinels_keep_their_meaning(mpi, language):
    expected = LANGUAGE_TRANSFERS | {"Init": (1,), "Comm_rank": (1,)}
    if language == "cpp":
        expected |= {"Comm_create_errhandler": (1,), "Comm_set_errhandler": (1,), "Ssend": (1,)}

    job = measure_job(mpi, workload(language, mpi))

    check_counts(job, expected)
    assert len(job.rows("--view", "mpi")) == len(expected)
    assert messages_in(job) == [(0, 1, 2, 52), (1, 0, 1, 12)]


@only_with("openmpi")
def test_the_calls_of_mpi4py_count_once(mpi):
    job = measure_job(mpi, "/usr/bin/python3", SOURCE / "tests/library/mpi/workloads/language.py")
    check_counts(job, LANGUAGE_TRANSFERS)


def test_level_count_gives_calls_and_bytes_and_no_times(mpi):
    job = measure_job(mpi, workload("c", mpi), options=["--level", "count"])
    check_counts(job, LANGUAGE_TRANSFERS)
    assert {float(row["seconds"] or 0) for row in functions_in(job).values()} == {0}


def test_a_send_counts_its_types_size_and_a_receive_what_arrived(mpi):
    job = play(mpi, "messages", "blocking")
    expected = {
        "Send": [(2, 48, 0), (1, 0, 0)],
        "Ssend": [(1, 20, 0), ()],
        "Bsend": [(1, 28, 0), ()],
        "Recv": [(1, 0, 0), (3, 0, 48 + 20)],
        "Probe": [(), (1,)],
        "Mrecv": [(), (1, 0, 28)],
        "Sendrecv": [(1, 40, 44), (1, 44, 40)],
        "Sendrecv_replace": [(1, 12, 0), (1, 0, 12)],
    }
    check_counts(job, expected)
    assert messages_in(job) == [(0, 1, 5, 48 + 20 + 28 + 40 + 12), (1, 0, 1, 44)]


def test_a_receives_bytes_go_to_the_call_that_posted_it_however_it_completes(mpi):
    expected = {
        "Irecv": (10 + 200 + 1, 0, 4 * 1023 + 400),
        "Rsend": (10, 4 * 1023, 0),
        "Isend": (100, 400, 0),
        "Cancel": (1,),
        "Issend": (1, 32, 0),
        "Imrecv": (1, 0, 32),
    }
    check_counts(play(mpi, "messages", "completions"), expected)


def test_a_persistent_request_counts_at_each_start(mpi):
    job = play(mpi, "messages", "persistent")
    expected = {
        "Send_init": (2,),
        "Startall": [(3, 3 * 24, 3 * 48), (3, 3 * 48, 3 * 24)],
        "Start": [(3, 300_000, 0), (3, 0, 300_000)],
    }
    check_counts(job, expected)
    assert messages_in(job) == [(0, 1, 6, 300_072), (1, 0, 3, 144)]


def test_a_freed_handles_size_and_ranks_are_forgotten(mpi):
    job = play(mpi, "messages", "reuse")
    expected = {
        "Send": [(2, 8 + 16, 0), (2, 4 + 12, 0)],
        "Recv": [(2, 0, 16), (2, 0, 24)],
        "Bcast": [(4, 24, 16), (4, 16, 24)],
    }
    check_counts(job, expected)
    assert messages_in(job) == [(0, 1, 2, 24), (1, 0, 2, 16)]


def test_a_failed_call_counts_but_moves_nothing(mpi):
    expected = {"Send": (2,), "Bcast": (1,), "Wait": (1,), "Waitall": (2,), "Ssend": (2, 20, 0), "Irecv": (2, 0, 12)}
    check_counts(play(mpi, "messages", "failures"), expected)


def test_after_a_jump_out_of_an_error_handler_mpi_calls_and_io_are_the_programs_again(mpi):
    job = play(mpi, "messages", "jump")
    check_counts(job, {"Send": (2,), "Barrier": (1,)})
    job.file("after").check(bytes_written=10)


def test_threads_count_at_once_and_complete_one_anothers_requests(mpi):
    conversation = 2 * 50 * (4 + 8 + 12 + 16)
    job = play(mpi, "messages", "threads")
    expected = {
        "Send": (8, 32, 0),
        "Wait": (8,),
        "Waitall": (400,),
        "Isend": (400, conversation, 0),
        "Irecv": (408, 0, conversation + 32),
    }
    check_counts(job, expected)
    assert messages_in(job) == [(0, 1, 408, conversation + 32), (1, 0, 408, conversation + 32)]


@only_with("mpich")
def test_a_large_count_form_counts_under_its_plain_name_in_64_bits(mpi):
    expected = {
        "Send": [(1, 20, 0), ()],
        "Recv": [(), (1, 0, 20)],
        "Allgatherv": [(1, 8, 20), (1, 12, 20)],
        "Bcast": (1, 5 << 30, 0),
    }
    check_counts(play(mpi, "messages", "large_counts"), expected)


@pytest.mark.parametrize("scenario", ["two_buffers", "in_place"])
def test_collectives_count_the_callers_buffers_in_place_or_not(mpi, scenario):
    job = play(mpi, "collectives", scenario)
    expected = {
        "Barrier": (1,),
        "Bcast": [(1, 0, 12), (1, 12, 0)],
        "Reduce": [(1, 16, 0), (1, 16, 16)],
        "Allreduce": (1, 20, 20),
        "Scan": (1, 24, 24),
        "Exscan": [(1, 28, 0), (1, 28, 28)],
        "Reduce_scatter": [(1, 20, 8), (1, 20, 12)],
        "Reduce_scatter_block": (1, 32, 16),
        "Gather": [(1, 8, 0), (1, 8, 16)],
        "Gatherv": [(1, 8, 0), (1, 12, 20)],
        "Scatter": [(1, 0, 8), (1, 16, 8)],
        "Scatterv": [(1, 0, 8), (1, 20, 12)],
        "Allgather": (1, 12, 24),
        "Allgatherv": [(1, 8, 20), (1, 12, 20)],
        "Alltoall": (1, 32, 32),
        "Alltoallv": [(1, 12, 12), (1, 20, 20)],
        "Alltoallw": (1, 16, 16),
    }
    check_counts(job, with_nonblocking_forms(expected))
    assert messages_in(job) == []


def test_on_an_intercommunicator_blocks_and_ranks_are_those_of_the_remote_group(mpi):
    job = play(mpi, "collectives", "between_groups", ranks=3)
    expected = {
        "Bcast": [(1, 12, 0), (1,), (1, 0, 12)],
        "Reduce": [(1, 0, 16), (1,), (1, 16, 0)],
        "Gather": [(1, 0, 20), (1,), (1, 20, 0)],
        "Scatter": [(1, 24, 0), (1,), (1, 0, 24)],
        "Allgather": [(1, 28, 28), (1, 28, 28), (1, 28, 56)],
        "Alltoall": [(1, 32, 32), (1, 32, 32), (1, 64, 64)],
        "Send": [(), (1, 36, 0), ()],
        "Recv": [(), (), (1, 0, 36)],
    }
    check_counts(job, expected, ranks=3)
    assert messages_in(job) == [(1, 2, 1, 36)]


def test_a_neighbourhood_collective_counts_a_block_for_each_neighbour_that_exists(mpi):
    expected = {
        "Neighbor_allgather": (1, 8, 8),
        "Neighbor_alltoallv": (1, 12, 12),
        "Neighbor_alltoall": [(1, 16, 0), (1, 0, 16)],
        "Neighbor_alltoallw": [(1, 16, 0), (1, 0, 16)],
        "Neighbor_allgatherv": [(1, 8, 12), (1, 12, 8)],
    }
    check_counts(play(mpi, "collectives", "neighbours"), with_nonblocking_forms(expected))


def test_one_sided_calls_count_at_their_origin(mpi):
    expected = {
        "Put": [(2, 4, 0), ()],
        "Get": [(1, 0, 8), ()],
        "Accumulate": [(1, 12, 0), ()],
        "Get_accumulate": [(2, 16, 16 + 20), ()],
        "Fetch_and_op": [(2, 4, 8), ()],
        "Compare_and_swap": [(1, 8, 4), ()],
        "Rput": [(1, 24, 0), ()],
        "Rget": [(1, 0, 28), ()],
        "Raccumulate": [(1, 32, 0), ()],
        "Rget_accumulate": [(1, 36, 36), ()],
        "Win_lock_all": (1,),
    }
    check_counts(play(mpi, "collectives", "one_sided"), expected)
