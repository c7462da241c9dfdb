"""The rules inside the measured program, at each level and under --trap. Each workload checks what it sees itself."""

import tempfile
from pathlib import Path

import pytest
from harness import run
from recorded import bytes_on_disk, measure, total
from run_checks import check_nothing_unseen, size_of, workload

LEVELS = ["count", "time", "log", "log_detailed", "all"]


@pytest.fixture(autouse=True, params=[*LEVELS, "trapped"])
def level(request, monkeypatch):
    monkeypatch.setenv(*(("IOGAUGE_TRAP", "1") if request.param == "trapped" else ("IOGAUGE_LEVEL", request.param)))
    return request.param


def endure(scenario, program="hazards"):
    """The workload must also pass alone, or its failure would say nothing about the monitor."""
    with tempfile.TemporaryDirectory() as elsewhere:
        run(*workload(program, scenario), cwd=elsewhere)
    return measure(*workload(program, scenario))


def by_the_loader(measured, column):
    """Only trapping sees these. Before glibc 2.34, the programs need libdl and libpthread too."""
    return total(
        {path: row for path, row in measured.files().items() if path.endswith((".so.6", ".so.2", ".so.0"))}, column
    )


def test_io_in_a_signal_handler_that_interrupts_io_loses_no_count():
    measured = endure("signal_handler")
    interrupted = int(measured.stdout)
    files = measured.files()
    files["/dev/null"].check(writes=interrupted + 1000, bytes_written=interrupted + 3000)
    files["handler"].check(opens=1000, bytes_written=1000)
    check_nothing_unseen(measured)


def test_counting_goes_on_after_longjmp_out_of_a_read():
    measured = endure("long_jump")
    measured.file("file").check(writes=20, bytes_written=200)
    measured.totals().check(reads=by_the_loader(measured, "reads"))


def test_a_thread_is_cancelled_in_a_read_or_a_stream_and_not_in_a_seek_or_a_stat():
    endure("on_pipes", "cancellation").file("file").check(writes=10, bytes_written=100)


def test_a_thread_is_cancelled_in_calls_on_a_regular_file_and_on_a_named_pipe():
    """One thread writes three times before it is cancelled, and another once as it cleans up."""
    endure("on_files", "cancellation").file("file").check(writes=4, bytes_written=40)


def test_every_kind_of_fork_works_while_other_threads_do_io():
    measured = endure("fork_among_threads")
    files = measured.files()
    files["children"].check(bytes_written=210, POSIX_MAX_BYTE_WRITTEN=209)
    files["new"].check(opens=21, bytes_written=21)
    assert total(files, "bytes_written") == 210 + 21 + int(measured.stdout) + len(measured.stdout)
    measured.totals().check(processes=22)


def test_a_vfork_childs_dup2_and_close_leave_the_parents_descriptors_alone():
    files = endure("vfork_redirects").files()
    files["parent"].check(bytes_written=200, POSIX_MAX_BYTE_WRITTEN=199)
    files["child"].check(bytes_written=6, POSIX_MAX_BYTE_WRITTEN=5)


def test_a_program_may_close_every_descriptor_and_finds_none_that_is_not_its_own():
    files = endure("closes_everything").files()
    for name, size in {"loop": 1, "closefrom": 2, "close_range": 3, "last": 4, "file-0299": 10}.items():
        files[name].check(bytes_written=size)
        assert size_of(name) == size


def test_the_highest_descriptor_is_counted_and_invalid_ones_fail_as_usual():
    endure("highest_descriptor").file("file").check(bytes_written=106, writes=2)


def test_totals_stay_exact_in_a_program_that_has_no_descriptor_to_spare():
    measured = endure("no_descriptor_left")
    measured.totals().check(bytes_written=3000, writes=300)
    assert total(measured.files(), "bytes_written") == 3000


@pytest.mark.parametrize("scenario", ["bad_pointers", "bad_environment", "bad_control_block"])
def test_bad_pointers_give_efault(scenario):
    measured = endure(scenario)
    measured.totals().check(bytes_written=10, bytes_read=by_the_loader(measured, "bytes_read"))


def test_errno_and_dlerror_are_kept_on_success_and_on_failure():
    measured = endure("keeps_errno")
    measured.totals().check(bytes_written=2 * 302)
    # The workload tried an exec, which failed.
    measured.rows("--per-rank")[0].check(ending="exit status 0")


def test_calls_count_from_inside_an_allocator_before_any_constructor_and_after_the_destructors():
    files = measure(*workload("early")).files()
    for name, size in {"preinit": 1, "constructor": 2, "destructor": 3, "final-flush": 4}.items():
        files[name].check(bytes_written=size)


def calls_between_the_marks():
    names = [line.partition("(")[0] for line in Path("trace").read_text().splitlines()]
    after_first = names[names.index("getsid") + 1 :]
    return after_first[: after_first.index("getsid")]


# At the higher levels, the trace has to grow.
@pytest.mark.parametrize("level", ["count", "time"], indirect=True)
def test_the_steady_state_makes_no_extra_system_call():
    # Without a vDSO, reading the clock is a system call of the machine's making.
    command = ["strace", "-o", "trace", "-e", "trace=!clock_gettime", *workload("hazards", "steady_state")]
    run(*command)
    alone = calls_between_the_marks()
    assert len(alone) == 600

    measured = measure(*command)
    assert calls_between_the_marks() == alone
    measured.file("file").check(writes=120, reads=120)


def test_short_threads_reuse_slots_and_lose_no_count_even_from_their_key_destructors(level):
    measured = measure(*workload("hazards", "short_threads"))
    measured.file("file").check(writes=4000, bytes_written=22_000)
    # 128 bytes for each of 2,000 threads would be about as much as the smaller bound.
    assert bytes_on_disk(measured.path) < (256 if level == "time" else 512) * 1024


@pytest.mark.parametrize("level", [*LEVELS[1:], "trapped"], indirect=True)
def test_threads_are_judged_apart_and_their_times_are_labelled_as_a_sum():
    measured = endure("eight_threads")
    file = measured.file("file")
    file.check(writes=8 * 2000, POSIX_CONSEC_WRITES=8 * 1999)
    elapsed = float(measured.totals()["elapsed_seconds"])
    assert float(file["POSIX_F_MAX_WRITE_TIME"]) <= elapsed
    assert 0 < float(file["POSIX_F_WRITE_TIME"]) <= 8 * elapsed
    assert "summed time" in measured.text()


def test_the_smallest_thread_stack_is_enough():
    endure("tiny_stack").totals().check(bytes_written=300 + 1 + 4)


@pytest.mark.parametrize("first", ["tool", "iogauge"])
def test_another_preloaded_library_still_gets_its_calls(first):
    (tool,) = workload("libother_tool.so")
    writes = workload("descriptors", "writes")
    if first == "tool":
        measured = measure("sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" "$@"', tool, *writes)
    else:
        measured = measure(*writes, variables={"LD_PRELOAD": tool})
    assert Path("write").read_bytes().startswith(b"#")
    measured.file("write").check(writes=1, bytes_written=300)
