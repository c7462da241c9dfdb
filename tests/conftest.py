"""How pytest chooses and runs the tests. README.md explains how to write one."""

import contextlib
import functools
import os
import re
import signal
import sys
import tempfile

import pytest

sys.dont_write_bytecode = True
pytest.register_assert_rewrite("harness", "judged", "mpi_jobs", "recorded", "running")

from harness import BUILD, IOGAUGE, MPI_MARKS, run  # noqa: E402

pytest_plugins = ["catch2_cases", "running_alone"]

# The fuzzers' time is the one setting of the user's that the tests read.
KEPT_VARIABLES = ("IOGAUGE_FUZZ_SECONDS",)
FULL_TEST_SECONDS = 7200


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that are slow or need conda-forge")
    parser.addoption("--only", action="append", default=[], help="run the tests whose path or name holds this text")
    parser.addoption(
        "--except", action="append", default=[], help="leave out the tests whose path or name holds this text"
    )


def pytest_configure():
    """Programs inherit these settings, which must not depend on the shell that started the tests."""
    for name in list(os.environ):
        if name.startswith(("IOGAUGE_", "OMP_")) and name not in KEPT_VARIABLES:
            del os.environ[name]
    os.environ.update(IOGAUGE_BUILD_DIR=str(BUILD), OMP_WAIT_POLICY="passive", PYTHONDONTWRITEBYTECODE="1")
    # An ignored signal stays ignored in a child, while a handled one returns to its default.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def matches(test, patterns):
    """Spaces and underscores are alike, since Catch2's names have the first and Python's have the second."""
    name = test.nodeid.lower().replace(" ", "_")
    return any(pattern.lower().replace(" ", "_") in name for pattern in patterns)


def pytest_collection_modifyitems(config, items):
    def is_chosen(test):
        return (
            (config.getoption("full") or not test.get_closest_marker("full"))
            and matches(test, config.getoption("only") or [""])
            and not matches(test, config.getoption("except"))
        )

    config.hook.pytest_deselected(items=[test for test in items if not is_chosen(test)])
    items[:] = filter(is_chosen, items)
    for test in items:
        if test.get_closest_marker("full"):
            test.add_marker(pytest.mark.timeout(FULL_TEST_SECONDS))


@functools.cache
def optional_parts():
    return re.search(r"with: (.*); without", run(IOGAUGE, "--version").stdout)[1].split(", ")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for part in mark.args:
            if part not in optional_parts():
                pytest.skip(f"iogauge was built without {part}")


@pytest.fixture(autouse=True)
def empty_working_folder():
    """Each Python test starts in a new folder, so it can give its files relative names."""
    with (
        tempfile.TemporaryDirectory(prefix="iogauge-test-", ignore_cleanup_errors=True) as folder,
        contextlib.chdir(folder),
    ):
        yield


@pytest.fixture(params=[pytest.param(name, marks=marks) for name, marks in MPI_MARKS.items()])
def mpi(request):
    return request.param


def pytest_unconfigure(config):
    """pytest's own last line leaves out the counts that are zero."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats and not config.getoption("collectonly"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
        )
        reporter.write_line(f"Tests: {passed} passed, {failed + errors} failed, {skipped} skipped")
