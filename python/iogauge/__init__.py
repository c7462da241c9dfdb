"""Marks a program's phases for iogauge, counts its I/O through PAPI, and loads reports as DataFrames.

with iogauge.state("epoch", scope="job"): ...
with iogauge.count("READ_BYTES") as counts: ...
iogauge.load("results").files
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._counts import Counts, count
from ._product import Error
from ._states import State, state

__all__ = ["Counts", "Error", "Report", "State", "count", "load", "state"]

if TYPE_CHECKING:
    from ._reports import Report, load
else:
    # A measured program that only marks its phases should not pay for the modules that reports need.
    def __getattr__(name: str) -> object:
        if name not in ("Report", "load"):
            raise AttributeError(f"module 'iogauge' has no attribute '{name}'")
        from . import _reports

        return getattr(_reports, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
