"""Reports as DataFrames. The command does the work, and also says which views and columns there are."""

from __future__ import annotations

import html
import io
import json
import os
import subprocess
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._product import Error, find_command

if TYPE_CHECKING:
    from pandas import DataFrame  # type: ignore

# These types can hold an unknown value, where floats would round large counts.
_DTYPES = {"text": "string", "seconds": "float64", "number": "float64"}
_WHOLE_NUMBER = "Int64"


def _import_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("iogauge.load needs pandas; install it with pip, conda or the system's packages") from error
    return pandas


def _column(values: list[Any], kind: str | None) -> Any:
    """Darshan's counters come without a type, so theirs is taken from the values."""
    pandas = _import_pandas()
    if kind is None:
        kind = "number" if any(isinstance(value, float) for value in values) else "count"
    dtype = _DTYPES.get(kind, _WHOLE_NUMBER)
    if dtype == _WHOLE_NUMBER and any(value is not None and value >= 2**63 for value in values):
        dtype = "UInt64"
    return pandas.Series(values, dtype=dtype)


def _patterns(option: str, patterns: str | Sequence[str]) -> list[str]:
    return [f"--{option}={pattern}" for pattern in ([patterns] if isinstance(patterns, str) else patterns)]


class Report:
    """What iogauge knows of a job. Each view is an attribute, which is read at its first use and then kept."""

    def __init__(self, *inputs: str | os.PathLike[str]) -> None:
        _import_pandas()
        if not inputs:
            raise TypeError("load takes one or more recordings or logs")
        command = find_command()
        if command is None:
            raise Error("cannot find the iogauge command; put it on PATH, or name it in IOGAUGE_COMMAND")
        self._command = command
        self._inputs = [os.path.abspath(path) for path in inputs]
        self._kept: dict[str, DataFrame] = {}
        self._catalogue = json.loads(self._run("views", "--format=json")[0])
        self._about = json.loads(self._report("--format=json", "--view=processes"))
        for error in self.errors:
            warnings.warn(f"iogauge: {error}", stacklevel=3)

    @property
    def views(self) -> list[str]:
        """The names of the views, as the command lists them."""
        return list(self._catalogue["views"])

    @property
    def notes(self) -> list[str]:
        """What was not seen, and how processes ended."""
        return list(self._about["notes"])

    @property
    def errors(self) -> list[str]:
        """One message for each file that could not be read."""
        return list(self._about["errors"])

    @property
    def command(self) -> list[str]:
        """The words of the measured command."""
        return list(self._about["command"])

    @property
    def job(self) -> dict[str, Any]:
        """What the scheduler said of the job."""
        return dict(self._about["job"])

    def view(
        self,
        name: str,
        *,
        table: str | None = None,
        per_rank: bool = False,
        per_filesystem: bool = False,
        steps: bool = False,
        counters: bool = False,
        include: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
    ) -> DataFrame:
        """Reads a view anew, with the options of `iogauge report`. `table` chooses another of the view's tables."""
        if name not in self.views:
            raise ValueError(f"there is no view '{name}'; there are {', '.join(self.views)}")
        switches = {"--per-rank": per_rank, "--per-filesystem": per_filesystem, "--steps": steps}
        options = [switch for switch, is_on in switches.items() if is_on]
        catalogue = json.loads(self._run("views", "--format=json", *options)[0]) if options else self._catalogue
        described = catalogue["views"][name]
        table = table or described["table"]
        if table not in described["tables"]:
            raise ValueError(f"the view {name} has no table '{table}'; it has {', '.join(described['tables'])}")

        options += ["--counters"] * counters + _patterns("include", include) + _patterns("exclude", exclude)
        report = json.loads(self._report("--format=json", f"--view={name}", *options))
        rows, kinds = report[table], described["tables"][table]
        columns = {key: _column([row[key] for row in rows], kinds.get(key)) for key in (rows[0] if rows else kinds)}
        frame = _import_pandas().DataFrame(columns)
        frame.attrs["notes"] = report["notes"] + report["errors"]
        return frame

    @property
    def calls(self) -> DataFrame:
        """A row for each call, state and event of the trace, in the order in which they began."""
        if "calls" not in self._kept:
            self._kept["calls"] = self._read_calls()
        return self._kept["calls"]

    def _read_calls(self) -> DataFrame:
        if len(self._inputs) != 1:
            raise Error("the traces of several inputs cannot be joined; load each by itself")
        text, remarks = self._run("export", self._inputs[0], "--to=csv", "--output=-")
        kinds = self._catalogue["calls"]
        types = {name: _DTYPES.get(kind, _WHOLE_NUMBER) for name, kind in kinds.items()}
        frame = _import_pandas().read_csv(io.BytesIO(text), dtype=types, keep_default_na=False, na_values=[""])
        for name in (name for name, kind in kinds.items() if kind == "text"):
            # The command puts a quote before a text that a spreadsheet would take for a formula.
            frame[name] = frame[name].str.replace(r"^'(?=[-=+@\t])", "", regex=True)
        frame = frame.sort_values(["start", "depth"], kind="mergesort", ignore_index=True)
        frame.attrs["notes"] = remarks
        for remark in remarks:
            if remark not in self.notes + self.errors:
                warnings.warn(f"iogauge: {remark}", stacklevel=3)
        return frame

    def html(self) -> str:
        """The whole page, as `iogauge report --format html` writes it."""
        return self._report("--format=html").decode()

    def _repr_html_(self) -> str | None:
        """A frame keeps the page's styles and scripts apart from the notebook's. None makes the notebook show text."""
        try:
            page = self.html()
        except Error:
            return None
        # Without a base of its own, a link to one of the page's sections would load the notebook into the frame.
        page = page.replace("<meta ", '<base href="about:srcdoc"><meta ', 1)
        return (
            '<iframe title="iogauge report" sandbox="allow-scripts" style="width: 100%; height: 48em; border: 0" '
            f'srcdoc="{html.escape(page)}"></iframe>'
        )

    def __getattr__(self, name: str) -> DataFrame:
        if name.startswith("_") or name not in self.views:
            known = "" if name.startswith("_") else f"; the views are {', '.join(self.views)}"
            raise AttributeError(f"a report has no attribute '{name}'{known}")
        if name not in self._kept:
            self._kept[name] = self.view(name)
        return self._kept[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.views]

    def __str__(self) -> str:
        return self._report().decode()

    def __repr__(self) -> str:
        return f"iogauge.load({', '.join(map(repr, self._inputs))})"

    def _report(self, *options: str) -> bytes:
        return self._run("report", *self._inputs, *options)[0]

    def _run(self, *arguments: str) -> tuple[bytes, list[str]]:
        """Gives the command's output and its remarks."""
        try:
            done = subprocess.run([self._command, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            raise Error(f"cannot run '{self._command}': {error.strerror}") from None
        lines = done.stderr.decode(errors="replace").splitlines()
        remarks = [line.replace("iogauge: ", "", 1).replace("note: ", "", 1) for line in lines]
        # With status 1, the command still reports on the rest of a recording of which some files are damaged.
        if done.returncode not in (0, 1) or not done.stdout:
            raise Error("\n".join(remarks) or f"iogauge {arguments[0]} ended with status {done.returncode}")
        return done.stdout, remarks


def load(*inputs: str | os.PathLike[str]) -> Report:
    """Opens a recording, or a Darshan, CLOG2 or tlog file. Several inputs are reported as one job."""
    return Report(*inputs)
