"""Reports and traces as DataFrames, and the page in a notebook."""

import html
import re
import sys
from pathlib import Path

import pytest
from browser import Browser
from harness import IOGAUGE, run
from python_scripts import PACKAGE, measured

sys.path.append(str(PACKAGE))

import iogauge  # noqa: E402

WORK = """
    with iogauge.state("=phase"):
        read(1000)
        in_child(read, 234)
        assert not os.path.exists("absent")
        fd = os.open("far", os.O_WRONLY | os.O_CREAT)
        os.pwrite(fd, b"12345", 2**33)
"""


@pytest.fixture(autouse=True)
def built_command(monkeypatch):
    monkeypatch.setenv("IOGAUGE_COMMAND", str(IOGAUGE))


def row_of(frame, name):
    (row,) = frame[frame["path"] == str(Path(name).absolute())].to_dict("records")
    return row


def test_every_view_of_the_command_is_a_frame_with_the_rows_and_columns_of_its_csv():
    job = measured(WORK)
    report = iogauge.load(job.path)
    listed = re.search(r"What to show.*?One of:(.*?)\.", run(IOGAUGE, "report", "--help").stdout, re.DOTALL)[1]
    assert report.views == listed.replace(",", " ").split()
    assert report.views == [line.split()[0] for line in run(IOGAUGE, "views").stdout.splitlines()]
    assert set(report.views) <= set(dir(report))
    for view in report.views:
        frame = getattr(report, view)
        assert ",".join(frame.columns) == job.text("--view", view, "--format", "csv").splitlines()[0], view
        assert len(frame) == len(job.rows("--view", view)), view


def test_counts_stay_whole_numbers_and_what_was_not_measured_is_missing():
    files = iogauge.load(measured(WORK, "--level", "count").path).files
    assert row_of(files, "input")["bytes_read"] == 1234
    assert (files["bytes_read"].dtype, files["seconds"].dtype) == ("Int64", "float64")
    assert files["seconds"].isna().all()


def test_a_view_takes_the_commands_options():
    report = iogauge.load(measured(WORK).path)
    assert sorted(report.view("files", per_rank=True, include="input")["bytes_read"]) == [234, 1000]
    assert list(report.view("files", counters=True, include=["far"])["POSIX_MAX_BYTE_WRITTEN"]) == [2**33 + 4]
    assert len(report.view("summary", per_rank=True)) == 2
    assert list(report.view("mpi", table="messages").columns) == ["from", "to", "messages", "bytes"]
    with pytest.raises(AttributeError, match="the views are summary, files"):
        report.flies  # noqa: B018
    with pytest.raises(iogauge.Error, match="not kept by file"):
        report.view("timeline", include="input")


def test_several_inputs_are_one_job():
    report = iogauge.load(measured(WORK).path, measured(WORK).path)
    assert row_of(report.files, "input")["bytes_read"] == 2468


def test_a_traces_calls_have_their_files_offsets_and_errors_and_lie_inside_their_state():
    calls = iogauge.load(measured(WORK, "--level", "log").path).calls
    (phase,) = calls[calls["family"] == "region"].to_dict("records")
    reads = calls[(calls["name"] == "read") & (calls["path"] == str(Path("input").absolute()))]
    write = row_of(calls[calls["name"] == "write"], "far")

    assert phase["name"] == "=phase"
    assert reads[["bytes", "offset", "depth"]].values.tolist() == [[1000, 0, 1], [234, 0, 0]]
    assert reads["pid"].nunique() == 2
    assert (write["offset"], write["bytes"], write["layer"]) == (2**33, 5, "posix")
    inside = calls[calls["start"].between(phase["start"], phase["start"] + phase["seconds"])]
    assert inside["bytes"].sum() == 1239
    assert list(inside["error"].dropna()) == ["No such file or directory"]
    assert calls["start"].is_monotonic_increasing


def test_what_cannot_be_loaded_is_an_error_with_the_commands_reason(monkeypatch):
    with pytest.raises(iogauge.Error, match="absent.*No such file"):
        iogauge.load("absent")
    with pytest.raises(iogauge.Error, match="holds no trace; record with --level log"):
        iogauge.load(measured(WORK).path).calls  # noqa: B018
    monkeypatch.delenv("IOGAUGE_COMMAND")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    with pytest.raises(iogauge.Error, match="cannot find the iogauge command"):
        iogauge.load(".")


def test_a_damaged_file_is_a_warning_and_the_rest_is_loaded():
    job = measured(WORK)
    (job.path / "host-1-0.iog").write_bytes(b"damaged" * 200)
    with pytest.warns(UserWarning, match="host-1-0.iog"):
        report = iogauge.load(job.path)
    assert row_of(report.files, "input")["bytes_read"] == 1234
    assert report.errors[0] in report.files.attrs["notes"]


@pytest.mark.needs("HTML report (D3)")
def test_in_a_notebook_the_page_is_drawn_in_a_frame_and_its_links_stay_there():
    frame = iogauge.load(measured(WORK).path)._repr_html_()
    assert 'sandbox="allow-scripts"' in frame
    assert "</html>" in html.unescape(frame)
    # The test can look into the frame only without the sandbox.
    notebook = Path("notebook.html").absolute()
    notebook.write_text("<!DOCTYPE html>" + frame.replace('sandbox="allow-scripts"', "", 1))
    browser = Browser()
    try:
        browser.open(notebook)
        assert "=phase" in browser.evaluate("frames[0].document.getElementById('regions').textContent")
        link = browser.evaluate("frames[0].document.querySelector('a[href=\"#regions\"]').href")
        assert link == "about:srcdoc#regions"
        assert browser.complaints() == []
    finally:
        browser.close()
