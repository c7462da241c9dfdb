"""Counting events through iogauge's libpapi."""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
from typing import TYPE_CHECKING, Literal

from ._product import Error, find_papi

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    _CountsBase = Mapping[str, int | None]
else:
    from collections.abc import Mapping as _CountsBase

_PAPI_NULL = -1
_PAPI_LIB_VERSION = 21
_NOT_MEASURED = -1


class _Papi:
    def __init__(self) -> None:
        path = find_papi()
        remedy = "put the folder of the iogauge command on PATH, or that of its libpapi on LD_LIBRARY_PATH"
        try:
            self.library = library = ctypes.CDLL(path)
        except OSError as error:
            raise Error(f"cannot load iogauge's libpapi: {error}; {remedy}") from None
        if not hasattr(library, "iogauge_provider_open"):
            raise Error(f"the {path} that was found lacks the iogauge component; {remedy}")
        library.PAPI_strerror.restype = ctypes.c_char_p
        library.PAPI_thread_id.restype = ctypes.c_long
        if not library.PAPI_is_initialized():
            # Without papi.h, the library itself has to say which major and minor version it expects.
            self.call("cannot start PAPI", "library_init", library.PAPI_get_opt(_PAPI_LIB_VERSION, None) & 0xFFFF0000)
        if library.PAPI_thread_id() < 0:
            self.call("cannot start PAPI", "thread_init", ctypes.CDLL(None).pthread_self)

    def call(self, failure: str, function: str, *arguments: object) -> None:
        status = getattr(self.library, f"PAPI_{function}")(*arguments)
        if status < 0:
            reason = self.library.PAPI_strerror(status) or b"PAPI gives no reason"
            raise Error(f"{failure}: {reason.decode(errors='replace')}")


class _Shared:
    """What all counts of this process share. PAPI's tables of events are not safe to change from two threads."""

    papi: _Papi | None = None
    lock = threading.RLock()
    running: dict[int, Counts] = {}

    @classmethod
    def renew_in_child(cls) -> None:
        cls.lock = threading.RLock()
        cls.running = {thread: counts for thread, counts in cls.running.items() if thread == threading.get_ident()}


os.register_at_fork(after_in_child=_Shared.renew_in_child)


class Counts(_CountsBase):
    """The values by event, as they stand inside the block, and as they were at its end. None means not measured."""

    def __init__(self, events: Sequence[str], scope: Literal["thread", "process", "job"] = "thread") -> None:
        if not events or not all(isinstance(event, str) for event in events):
            raise TypeError("count takes the names of one or more events, as in count('READ_BYTES', 'READ_CALLS')")
        if scope not in ("thread", "process", "job"):
            raise ValueError(f"a count's scope must be 'thread', 'process' or 'job', not {scope!r}")
        self._positions = {event: position for position, event in enumerate(dict.fromkeys(events))}
        self._qualifier = "" if scope == "thread" else f":scope={scope}"
        self._values = (ctypes.c_longlong * len(self._positions))(*[_NOT_MEASURED] * len(self._positions))
        self._set = ctypes.c_int(_PAPI_NULL)
        self._papi: _Papi | None = None
        self._pid = self._thread = 0

    def __enter__(self) -> Counts:
        thread = threading.get_ident()
        with _Shared.lock:
            papi = _Shared.papi = _Shared.papi or _Papi()
            # A forked worker never reaches the end of its parent's block, so that count gives way to its own.
            if (other := _Shared.running.get(thread)) is not None and other._pid != os.getpid():
                other.__exit__()
            if thread in _Shared.running or self._papi:
                raise Error("PAPI runs one count at a time in a thread; read the outer count before and after instead")
            try:
                papi.call("cannot make an event set", "create_eventset", ctypes.byref(self._set))
                for event in self._positions:
                    name = ("" if ":::" in event else "iogauge:::") + event + self._qualifier
                    papi.call(f"cannot count {event}", "add_named_event", self._set, os.fsencode(name))
                papi.call("cannot start counting", "start", self._set)
            except BaseException:
                self._destroy_set(papi)
                raise
            self._papi, self._pid, self._thread = papi, os.getpid(), thread
            _Shared.running[thread] = self
        return self

    def __exit__(self, *_exception: object) -> None:
        papi, self._papi = self._papi, None
        if not papi:
            return
        with _Shared.lock, contextlib.ExitStack() as afterwards:
            _Shared.running.pop(self._thread, None)
            afterwards.callback(self._destroy_set, papi)
            papi.call("cannot stop counting", "stop", self._set, self._values)

    def _destroy_set(self, papi: _Papi) -> None:
        papi.library.PAPI_cleanup_eventset(self._set)
        papi.library.PAPI_destroy_eventset(ctypes.byref(self._set))
        self._set = ctypes.c_int(_PAPI_NULL)

    def __getitem__(self, event: str) -> int | None:
        position = self._positions[event]
        with _Shared.lock:
            if self._papi:
                self._papi.call("cannot read the counts", "read", self._set, self._values)
            value: int = self._values[position]
        return None if value == _NOT_MEASURED else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def __repr__(self) -> str:
        return repr(dict(self))


def count(*events: str, scope: Literal["thread", "process", "job"] = "thread") -> Counts:
    """Counts PAPI events inside a `with` block, whether or not the program runs under `iogauge run`.

    An event is a name that `iogauge events` lists, with any qualifiers, as in "READ_BYTES:path=*.h5". The scope
    applies to all of them.
    """
    return Counts(events, scope)
