"""The HTML report in Firefox."""

from pathlib import Path

import pytest
from firefox import firefox
from harness import IOGAUGE, mpirun
from pages import ILLEGIBLE, RING, output_of

pytestmark = [pytest.mark.needs("HTML report (D3)", "openmpi"), pytest.mark.full]

ARROW_DOWN = "\ue015"


def test_the_page_works_in_firefox():
    output_of(IOGAUGE, "run", "-q", "-o", "run", "--", *mpirun(3), RING)
    page = Path("page.html").resolve()
    page.write_bytes(output_of(IOGAUGE, "report", "run", "--format", "html"))
    with firefox(Path("profile").resolve()) as browser:

        def text(selector):
            return browser.evaluate(f"document.querySelector('{selector}').innerText")

        # Firefox makes no window narrower than 500 pixels.
        for width in (1280, 500):
            browser.call("SetWindowRect", width=width, height=800)
            browser.call("Navigate", url=page.as_uri())
            assert browser.evaluate("document.querySelector('main').lastChild.id") == "notes"
            assert browser.evaluate(ILLEGIBLE) == []
            assert "5.86 KiB" in text("#files .total")

            browser.call("ElementClick", id=browser.element("#mpi .mark"))
            assert text("#mpi .readout") == "Rank 0 to rank 1: 2.93 KiB in 3 messages"
            key = {"type": "key", "id": "keys", "actions": [{"type": "keyDown", "value": ARROW_DOWN}]}
            browser.call("PerformActions", actions=[key])
            browser.call("ReleaseActions")
            assert text("#mpi .readout") == "Rank 1 to rank 1: nothing"

            browser.call("ElementClick", id=browser.element("#processes th button"))
            assert "rank 2" in text("#processes tbody")

            browser.call("ElementSendKeys", id=browser.element("#mpi input"), text='"mpi_sendrecv"')
            assert text("#mpi [role=status]").startswith("1 of ")
