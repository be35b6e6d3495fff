"""A wait that Ctrl-C can end."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock, get_ident
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIGNAL_CHECK_MS = 100
_OWN_THREADS = ("pinfold", "pinfold-reader", "pinfold-writer")
_had_other_threads: bool | None = None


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
    return _had_other_threads or sum(t.name not in _OWN_THREADS for t in threads) > 1


def handles_signals() -> bool:
    """Say whether this is the thread on which Python runs signal handlers."""
    main_thread = getattr(sys.modules.get("threading"), "main_thread", None)
    return main_thread is None or bool(main_thread().ident == get_ident())


class Latch:
    """An event with a value. Setting it takes no lock, so a finalizer may."""

    def __init__(self) -> None:
        self.is_set = False
        self.value: Any = None
        self._gate = allocate_lock()
        self._gate.acquire()

    def set(self, value: object = None) -> None:
        self.value = value
        self.is_set = True
        self._open_gate()

    def wait(self) -> Any:
        # The first wait is bounded too, for a signal that came just before it.
        timeout = SIGNAL_CHECK_MS / 1000
        while not self.is_set:
            if not self._gate.acquire(True, timeout) and not must_look_for_signals():
                timeout = -1
        self._open_gate()  # For the next waiter.
        return self.value

    def wait_until(self, deadline: float) -> bool:
        """Say whether it was set by that time of `time.monotonic`."""
        while not self.is_set and (left := deadline - monotonic()) > 0:
            if self._gate.acquire(True, min(left, SIGNAL_CHECK_MS / 1000)):
                self._open_gate()
        return self.is_set

    def _open_gate(self) -> None:
        try:
            self._gate.release()
        except RuntimeError:
            return  # It is open already.
