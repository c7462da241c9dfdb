"""The scripts of data/oracle, whose values were taken from Darshan."""

import sys

import pytest
from harness import DATA, SOURCE, run
from recorded import measure

ORACLE = DATA / "oracle"
SCRIPTS = sorted(script.stem for script in ORACLE.glob("cases/*.ops"))
assert len(SCRIPTS) >= 14


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    run("cc", "-O1", "-o", folder / "dynamic", ORACLE / "replay.c")
    run("cc", "-O1", "-static", "-o", folder / "static", ORACLE / "replay.c", SOURCE / "tests/trap/warm_up.c")
    return folder


def check(program, script, *options):
    replayed = measure(program, ORACLE / f"cases/{script}.ops", options=options)
    replayed.text("--view", "files", "--format", "darshan-text", "-o", "counters")
    run(sys.executable, ORACLE / "compare.py", ORACLE / f"cases/{script}.tsv", "counters")
    return replayed


@pytest.mark.parametrize("script", SCRIPTS)
def test_replaced_functions_agree(programs, script):
    check(programs / "dynamic", script)


# A tracer sees no streams.
WITHOUT_STREAMS = [script for script in SCRIPTS if not script.endswith("-stdio")]


@pytest.mark.parametrize("script", WITHOUT_STREAMS)
def test_trapped_calls_agree(programs, script):
    assert "ran in patched code" not in check(programs / "static", script, "--trap", "--patch=off").text()


@pytest.mark.needs("zydis")
@pytest.mark.parametrize("signals", ["", "storm"])
@pytest.mark.parametrize("script", WITHOUT_STREAMS)
def test_patched_calls_agree(programs, script, signals, monkeypatch):
    monkeypatch.setenv("SIGNALS", signals)
    assert "ran in patched code" in check(programs / "static", script, "--trap").text()
