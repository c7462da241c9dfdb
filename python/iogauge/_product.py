"""Finds the parts of iogauge that are not Python: the command and libpapi."""

from __future__ import annotations

import ctypes
import os


class Error(Exception):
    """iogauge could not do what was asked. The message says why."""


class _SymbolPlace(ctypes.Structure):
    """This is the C library's Dl_info."""

    _fields_ = [("file", ctypes.c_char_p), ("others", ctypes.c_void_p * 3)]


def _library_folders() -> list[str]:
    """Gives the folder of the library that measures this process, if any, and then that of the installed package."""
    folders = [os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))]
    program = ctypes.CDLL(None)
    place = _SymbolPlace()
    function = getattr(program, "iogauge_record_step", None)
    if function is not None and program.dladdr(function, ctypes.byref(place)):
        folders.insert(0, os.path.dirname(os.path.realpath(os.fsdecode(place.file))))
    return [folder for folder in folders if os.path.exists(os.path.join(folder, "libiogauge.so"))]


def find_command() -> str | None:
    if chosen := os.environ.get("IOGAUGE_COMMAND"):
        return chosen
    beside = [os.path.join(os.path.dirname(folder), "bin") for folder in _library_folders()]
    for folder in beside + os.get_exec_path():
        path = os.path.join(folder, "iogauge")
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.realpath(path)
    return None


def find_papi() -> str:
    """Leaves the search to the loader only as a last resort, since the system's libpapi lacks the component."""
    folders = _library_folders()
    if command := find_command():
        folders.append(os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(command))), "lib"))
    for folder in folders:
        if all(os.path.exists(os.path.join(folder, name)) for name in ("libpapi.so", "libiogauge.so")):
            return os.path.join(folder, "libpapi.so")
    return "libpapi.so"
