"""Timer states, which the library records if it has been loaded into this process."""

from __future__ import annotations

import ctypes
import functools
import types
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

if TYPE_CHECKING:
    from collections.abc import Callable, Generator

Function = TypeVar("Function", bound="Callable[..., Any]")


def _ignore(_name: bytes) -> None:
    pass


def _look_up(program: ctypes.CDLL, name: str) -> Callable[[bytes], None]:
    function = getattr(program, name, None)
    if function is None:
        return _ignore
    function.restype = None
    return cast("Callable[[bytes], None]", function)


# A thread's steps are so short that giving up the GIL would cost more than they do. A job's steps read files.
_STEPS = {
    "thread": [_look_up(ctypes.PyDLL(None), f"iogauge_{step}_state") for step in ("enter", "exit")],
    "job": [_look_up(ctypes.CDLL(None), f"iogauge_{step}_job_state") for step in ("enter", "exit")],
}


class State:
    """A named interval, as a context manager or a decorator. One object may be used again, nested and in any thread."""

    __slots__ = ("_enter", "_exit", "_name")

    def __init__(self, name: str, scope: Literal["thread", "job"] = "thread") -> None:
        if not isinstance(name, str):
            raise TypeError(f"a state's name must be a str, not {type(name).__name__}; write @iogauge.state('name')")
        if scope not in _STEPS:
            raise ValueError(f"a state's scope must be 'thread' or 'job', not {scope!r}")
        # The library would cut the name at a NUL, and so take different names for one.
        self._name = name.encode(errors="backslashreplace").replace(b"\0", b"\\x00")
        self._enter, self._exit = _STEPS[scope]

    def __enter__(self) -> None:
        self._enter(self._name)

    def __exit__(self, *_exception: object) -> None:
        self._exit(self._name)

    def __call__(self, function: Function) -> Function:
        # The import is slow, and a program without decorators does not need it.
        import inspect

        if inspect.isasyncgenfunction(function):
            raise TypeError("a state cannot decorate an asynchronous generator; use `with` between its awaits")
        if self._enter is _ignore:
            return function

        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def generate(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
            return (yield from self._run_in_steps(function(*arguments, **keywords)))

        async def wait(*arguments: Any, **keywords: Any) -> Any:
            return await cast(Any, self._run_in_steps(function(*arguments, **keywords)))

        if inspect.isgeneratorfunction(function):
            return cast(Function, functools.wraps(function)(generate))
        return cast(Function, functools.wraps(function)(wait if inspect.iscoroutinefunction(function) else call))

    @types.coroutine
    def _run_in_steps(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Leaves the state whenever a generator or coroutine is suspended, since the thread then does other work."""
        resume: Callable[[Any], Any] = steps.send
        given = None
        while True:
            try:
                with self:
                    # The list lets go of an item as it is yielded, so that a large one is not kept alive here.
                    item = [resume(given)]
            except StopIteration as end:
                return end.value
            try:
                given, resume = (yield item.pop()), steps.send
            except GeneratorExit:
                with self:
                    steps.close()
                raise
            except BaseException as error:
                given, resume = error, steps.throw


def state(name: str, scope: Literal["thread", "job"] = "thread") -> State:
    """Names a phase for `iogauge report --view regions`. It does nothing unless the program is measured.

    With the scope "thread", it counts the I/O and MPI calls of the thread that enters it. With "job", it counts those
    of all the recording's processes on this node, such as the workers of a pool.
    """
    return State(name, scope)
