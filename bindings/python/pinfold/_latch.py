"""A wait that Ctrl-C can end."""

from __future__ import annotations

import sys
from _thread import allocate_lock, get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A wait is not ended by a signal that lands on another thread, nor by any on
# Windows. So the main thread comes up this often to run the handlers.
SIGNAL_CHECK_MS = 100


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
        timeout = SIGNAL_CHECK_MS / 1000 if handles_signals() else -1
        while not self.is_set:
            self._gate.acquire(True, timeout)
        self._open_gate()  # For the next waiter.
        return self.value

    def _open_gate(self) -> None:
        try:
            self._gate.release()
        except RuntimeError:
            return  # It is open already.
