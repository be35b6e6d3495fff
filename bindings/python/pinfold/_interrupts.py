"""Waits that Ctrl-C can end, and finalizers and thread starts that can't lose it."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock, get_ident, start_new_thread
from itertools import starmap
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SIGNAL_CHECK_MS = 100
_TRANSPORT_THREADS = ("pinfold", "pinfold-reader", "pinfold-writer")
_had_other_threads: bool | None = None


class Finalizer:
    """Makes a call when nothing refers to it any more. The call must come from `deferred`.

    Python runs signal handlers in any bytecode, and drops what they raise in a
    `__del__` method or a weakref's callback. This runs no bytecode.
    """

    __slots__ = ("__del__",)

    def __init__(self, call: Callable[[], object]) -> None:
        self.__del__ = call


def deferred(function: Callable[..., Any], *arguments: object) -> Callable[[], Any]:
    """Prepare one call of a function that is written in C."""
    return starmap(function, [arguments]).__next__


def start_thread(name: str, work: Callable[[], object]) -> None:
    """Start a daemon thread. Ctrl-C can break the wait in `Thread.start`, so another does that."""
    from threading import Thread

    def start() -> None:
        try:
            Thread(target=work, name=name, daemon=True).start()
        except RuntimeError:
            work()  # There is no second thread to be had.

    start_new_thread(start, ())


def note_threads() -> None:
    """Note, before pinfold has started any, whether the host has threads that Python can't see."""
    global _had_other_threads
    if _had_other_threads is None:
        try:
            _had_other_threads = len(os.listdir("/proc/self/task")) > 1
        except OSError:
            _had_other_threads = True


def must_look_for_signals() -> bool:
    """Say whether a wait on this thread must come up now and then to run signal handlers.

    No signal ends a wait on Windows, and on Unix none that another thread raises or simulates,
    as Ray's cancel does.
    """
    if not handles_signals():
        return False
    threading = sys.modules.get("threading")
    threads = threading.enumerate() if threading else ()
    return _had_other_threads or sum([t.name not in _TRANSPORT_THREADS for t in threads]) > 1


def handles_signals() -> bool:
    """Say whether this is the thread on which Python runs signal handlers."""
    main_thread = getattr(sys.modules.get("threading"), "main_thread", None)
    return main_thread is None or bool(main_thread().ident == get_ident())


def despite_interrupts(step: Callable[[], object]) -> None:
    """Repeat a step until no signal handler cuts it short. The step itself must not raise.

    The caller has an exception to raise already, so these are dropped.
    """
    while True:
        try:
            step()
        except (MemoryError, RecursionError):
            raise
        except BaseException:
            if not handles_signals():
                raise
        else:
            return


class Latch:
    """An event with a value. Unlike `threading.Event`, it stays sound if a wait is interrupted."""

    def __init__(self) -> None:
        self.is_set = False
        self.value: Any = None
        self._gate = allocate_lock()
        self._gate.acquire()

    def set(self, value: object = None) -> None:
        self.value, self.is_set = value, True
        self._open_gate()

    def wait(self, deadline: float | None = None) -> bool:
        """Say whether it was set by that time of `time.monotonic`."""
        # The first wait is bounded too, for a signal that came just before it.
        step = SIGNAL_CHECK_MS / 1000
        while not self.is_set:
            if deadline is not None and (step := min(step, deadline - monotonic())) <= 0:
                return False
            if not self._gate.acquire(True, step) and not (deadline or must_look_for_signals()):
                step = -1
        self._open_gate()  # For the next waiter.
        return True

    def _open_gate(self) -> None:
        try:
            self._gate.release()
        except RuntimeError:
            return  # It is open already.
