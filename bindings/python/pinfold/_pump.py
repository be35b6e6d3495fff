"""The callbacks of a blocking Job, which run while its caller does other things."""

from __future__ import annotations

import os
import sys
from queue import SimpleQueue
from threading import Lock, Thread, current_thread, get_ident

from ._handle import callbacks_timed_out
from ._latch import Latch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._handle import Handle
    from ._scope import Launch

_SPARE_THREADS = 2
_THREAD_NAME = "pinfold-callback"


def in_callback() -> bool:
    """Say whether the caller is a callback of any started job."""
    return current_thread().name == _THREAD_NAME


class _Workers:
    """A thread for each callback that is running, so that a slow one delays no other job.

    The threads of concurrent.futures would keep the host from exiting.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = Lock()
        self._idle = 0
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def run_soon(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)
        with self._lock:
            if self._idle:
                self._idle -= 1
                return
        try:
            Thread(target=self._work, name=_THREAD_NAME, daemon=True).start()
        except RuntimeError:
            # There is no thread to be had. Late for other jobs is better than never.
            self._tasks.get()()

    def _work(self) -> None:
        while True:
            self._tasks.get()()
            with self._lock:
                if self._idle >= _SPARE_THREADS:
                    return
                self._idle += 1


_workers = _Workers()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_workers.reset)


class Pump:
    """Calls one job's callbacks, one at a time and in order."""

    def __init__(self, handle: Handle, launch: Launch) -> None:
        self.feed = handle.callback_feed(launch, has_reader=False)
        self._handle = handle
        self._callbacks = launch.callbacks
        self._thread: int | None = None
        self._finished = Latch()
        self._error: BaseException | None = None
        #: Whether a callback's exception has been raised to the caller.
        self.is_reported = False
        self.feed.when_ready(self._schedule)

    def is_calling(self) -> bool:
        """Say whether the caller is one of the callbacks."""
        return self._thread == get_ident()

    def join(self, deadline: float | None = None) -> None:
        """Wait for the last callback, and raise what one of them raised."""
        if self.is_calling():
            return
        if deadline is None:
            self._finished.wait()
        elif not self._finished.wait_until(deadline):
            raise callbacks_timed_out()
        self.raise_error()

    def raise_error(self) -> None:
        if self._error is not None:
            self.is_reported = True
            raise self._error

    def _schedule(self) -> None:
        _workers.run_soon(self._deliver)

    def _deliver(self) -> None:
        self._thread = get_ident()
        try:
            while (piece := self.feed.peek()) is not None:
                callback = self._callbacks[piece.fd]
                for data in piece.items:
                    callback(data)
                self.feed.remove(piece)
            finished = self.feed.is_finished()
        except BaseException as error:
            self._error, finished = error, True
            self.feed.discard()
            self._handle.stop_soon()
        self._thread = None
        if finished:
            self._finished.set()
        else:
            self.feed.when_ready(self._schedule)

    def __del__(self) -> None:
        # Python prints what a finalizer raises, so an error that nobody waited for is still seen.
        if not self.is_reported and not self._handle.session.closed:
            self.raise_error()
