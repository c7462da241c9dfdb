"""A pytest plugin that runs no other test beside one that is marked `alone`."""

import fcntl
import tempfile
from pathlib import Path

import pytest


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Gives all workers the same folder for their locks."""
    if not hasattr(node.config, "lock_folder"):
        node.config.lock_folder = tempfile.TemporaryDirectory()
        node.config.add_cleanup(node.config.lock_folder.cleanup)
    node.workerinput["lock_folder"] = node.config.lock_folder.name


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """At the end of the run these tests leave no core idle while they wait for a long test."""
    items.sort(key=lambda test: test.get_closest_marker("alone") is not None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    if not hasattr(item.config, "workerinput"):
        yield
        return
    folder = Path(item.config.workerinput["lock_folder"])
    with open(folder / "running", "w") as running:
        # A test holds this second lock while it waits, so that later tests cannot overtake it.
        with open(folder / "waiting", "w") as waiting:
            fcntl.flock(waiting, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield
