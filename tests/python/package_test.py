"""The package's states and counts, and its installation."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from harness import IOGAUGE, PYTHON_PACKAGE, run
from python_scripts import PACKAGE, bare, measured, script, states

PHASES = """
    import asyncio

    @iogauge.state("call")
    def call(size):
        "Documented."
        read(size)
        return size

    @iogauge.state("batches")
    def batches():
        try:
            read((yield 1))
            yield 2
        except KeyError:
            read(300)
            yield 3
        finally:
            read(4000)

    @iogauge.state("task")
    async def task():
        read(50)
        await asyncio.sleep(0)
        read(50)
        return "done"

    async def beside():
        read(7777)

    async def both():
        return await asyncio.gather(task(), beside())

    with iogauge.state("outer"):
        read(1000)
        sizes = [call(200), call(size=30)]
    try:
        with iogauge.state("naïve\\0name", scope="job"):
            raise KeyError("passes")
    except KeyError as error:
        raised = error.args[0]
    steps = batches()
    items = [next(steps), read(9999), steps.send(20), steps.throw(KeyError())]
    steps.close()
    give(sizes, raised, call.__doc__, items, asyncio.run(both()))
"""
RESULTS = [[200, 30], "passes", "Documented.", [1, None, 2, 3], ["done", None]]


def test_states_change_nothing_in_a_program_that_is_not_measured():
    assert bare(PHASES) == RESULTS
    assert {path.name for path in Path().iterdir()} == {"input", "other", "script.py"}


def test_states_hold_what_their_blocks_and_functions_read_but_not_what_happens_while_those_are_suspended():
    job = measured(PHASES)
    assert json.loads(job.stdout) == RESULTS
    rows = states(job)
    rows["outer"].check(calls=1, bytes_read=1230, io_calls=9, scope="thread", unfinished=0)
    rows["call"].check(calls=2, bytes_read=230)
    rows["batches"].check(calls=4, bytes_read=4320, unfinished=0)
    rows["task"].check(calls=2, bytes_read=100)
    rows[r"naïve\x5cx00name"].check(calls=1, bytes_read=0, scope="job", unfinished=0)


@pytest.mark.parametrize(
    "mistake, message",
    [
        ("iogauge.state('a', scope='node')", "ValueError: a state's scope must be 'thread' or 'job'"),
        ("iogauge.state(read)", "TypeError: a state's name must be a str"),
        ("iogauge.count()", "TypeError: count takes the names of one or more events"),
        ("iogauge.count('READ_BYTES', scope='node')", "ValueError: a count's scope must be"),
    ],
)
def test_a_mistake_shows_also_when_the_program_is_not_measured(mistake, message):
    assert message in run(*script(mistake), variables=PYTHON_PACKAGE, status=1).stderr


@pytest.mark.parametrize("is_recorded", [False, True])
def test_counts_can_be_read_inside_their_block_and_stay_after_it(is_recorded):
    text = """
        read(5)
        with iogauge.count("READ_BYTES", "iogauge:::READ_CALLS", "READ_BYTES:path=other") as counts:
            read(1000)
            early = counts["READ_BYTES"]
            read(234, "other")
        read(5)
        give(early, counts)
    """
    found = json.loads(measured(text).stdout) if is_recorded else bare(text)
    assert found == [1000, {"READ_BYTES": 1234, "iogauge:::READ_CALLS": 2, "READ_BYTES:path=other": 234}]


def test_threads_and_forked_workers_have_counts_of_their_own():
    text = """
        import threading
        seen = {}
        together = threading.Barrier(3)

        def work(size):
            with iogauge.count("READ_BYTES") as counts:
                together.wait()
                read(size)
            seen[size] = counts["READ_BYTES"]

        def check_in_worker():
            with iogauge.count("READ_BYTES") as counts:
                read(7)
            assert counts["READ_BYTES"] == 7

        with iogauge.count("READ_BYTES", scope="process") as whole:
            threads = [threading.Thread(target=work, args=(size,)) for size in (100, 20, 3)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            in_child(check_in_worker)
        give(seen, whole)
    """
    assert bare(text) == [{"100": 100, "20": 20, "3": 3}, {"READ_BYTES": 123}]


def test_a_refused_count_gives_the_reason_and_leaves_the_others_working():
    unknown, nested, counts = bare("""
        unknown = refusal("READ_BYTES", "READ_BITES")
        with iogauge.count("READ_BYTES") as counts:
            nested = refusal("READ_CALLS")
            read(10)
        give(unknown, nested, counts)
    """)
    assert unknown == "cannot count READ_BITES: Event does not exist"
    assert "one count at a time" in nested
    assert counts == {"READ_BYTES": 10}


def test_the_systems_own_libpapi_is_named_as_the_wrong_one():
    Path("system").mkdir()
    Path("system/libpapi.so").symlink_to(next(Path("/usr/lib").glob("*/libpapi.so.7.0")))
    (reason,) = bare("give(refusal('READ_BYTES'))", LD_LIBRARY_PATH="system")
    assert "lacks the iogauge component" in reason


def test_pip_installs_the_package_with_its_types_and_only_load_needs_pandas():
    shutil.copytree(PACKAGE, "source")
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", "site", "./source")
    python, program = script("""
        with iogauge.state("phase"), iogauge.count("READ_BYTES") as counts:
            read(12)
        give(counts)
        iogauge.load(".")
    """)

    # With -S, Python sees none of the system's packages.
    done = run(python, "-S", program, variables=PYTHON_PACKAGE | {"PYTHONPATH": "site"}, status=1)

    assert json.loads(done.stdout) == [{"READ_BYTES": 12}]
    assert "ImportError: iogauge.load needs pandas" in done.stderr
    assert Path("site/iogauge/py.typed").exists()
    version = run(IOGAUGE, "--version").stdout.split()[1]
    assert Path(f"site/iogauge-{version}.dist-info").is_dir()
