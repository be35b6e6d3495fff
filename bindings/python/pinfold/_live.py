"""Live output for `for` loops and for callbacks."""

from __future__ import annotations

from functools import partial
from itertools import chain, repeat
from threading import current_thread, get_ident, local

from ._blocking import request
from ._errors import PinfoldError
from ._handle import callbacks_timed_out
from ._interrupts import Latch, start_thread
from ._limits import tight_limits
from ._wire import error_kind, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, NoReturn

    from ._feed import Feed, Piece
    from ._handle import Handle

_this_thread = local()


def _piece_after(feed: Feed, last: Piece | None) -> Piece | None:
    if feed.piece is last:
        reply = request(feed.session, "job.next", feed.members_after(last))
        feed.store(last, reply)
        if feed.piece is last:
            if error_kind(reply) != "closed":  # An interrupted `start` takes its handle back.
                unwrap(reply)
            return None
    return feed.piece


class _Iteration:
    def __init__(self, job: object, feed: Feed, items_of: Callable[[Piece], Iterator[Any]]) -> None:
        self._job = job  # Keeps the job's output from being discarded.
        self._feed = feed
        self._presence = feed.begin_iteration()
        self._items_of = items_of
        self._last: Piece | None = None
        self._is_fetching = False
        #: None at the end.
        self.items: Iterable[Any] | None = ()

    def fetch(self) -> NoReturn:
        if self._is_fetching:
            raise ValueError("this iterator is in use: give each thread its own")
        try:
            self._is_fetching = True
            self._presence.reader = current_thread()
            piece = _piece_after(self._feed, self._last)
            self._last, self.items = piece, self._items_of(piece) if piece else None
        finally:
            self._is_fetching = False
        raise StopIteration


def iterate(job: object, feed: Feed, items_of: Callable[[Piece], Iterator[Any]]) -> Iterator[Any]:
    """Chain a piece's items, a fetch that yields nothing, the next piece's items, and so on.

    No bytecode runs for an item. A generator would be finished by Ctrl-C, and could
    swallow it as it is dropped, but a chain goes on after an exception in a part.
    """
    iteration = _Iteration(job, feed, items_of)
    items = iter(partial(getattr, iteration, "items"), None)
    fetch = map(_Iteration.fetch, repeat(iteration))
    return chain.from_iterable(chain.from_iterable(zip(items, repeat(fetch))))


def has_other_reader(feed: Feed | None) -> bool:
    reader = feed.reader() if feed else None
    return reader is not None and reader.ident != get_ident() and reader.is_alive()


def call_callbacks(handle: Handle) -> None:
    assert handle.callbacks is not None and handle.launch is not None
    piece = None
    try:
        while (piece := _piece_after(handle.callbacks, piece)) is not None:
            for data in piece.items:
                handle.launch.callbacks[piece.fd](data)
    except BaseException:
        handle.callbacks.discard()  # Or a job that writes as it stops would be held up.
        raise


def in_callback() -> object:
    """Return the Callbacks of a started job that this thread is calling, or None."""
    return getattr(_this_thread, "callbacks", None)


class _Failure:
    """A callback's exception. Python prints what a finalizer raises, so none goes unseen."""

    def __init__(self, error: BaseException) -> None:
        self.error, self.is_reported = error, False

    def __del__(self) -> None:
        if not self.is_reported:
            raise self.error


class Callbacks:
    """The thread that calls a started job's callbacks."""

    def __init__(self, handle: Handle) -> None:
        self._finished = Latch()
        self._failure: _Failure | None = None
        try:
            start_thread("pinfold-callback", lambda: self._call(handle))
        except RuntimeError as error:
            cause = tight_limits() or error
            raise PinfoldError(f"there is no thread for the job's callbacks: {cause}") from None

    def _call(self, handle: Handle) -> None:
        _this_thread.callbacks = self
        try:
            call_callbacks(handle)
        except BaseException as error:
            if not handle.session.closed:
                self._failure = _Failure(error)
                handle.session.post("job.stop", handle.member)
        finally:
            self._finished.set()

    def is_reported(self) -> bool:
        return self._failure is not None and self._failure.is_reported

    def join(self, deadline: float | None = None) -> None:
        """Wait for the last callback, and raise what one of them raised."""
        if in_callback() is not self and not self._finished.wait(deadline):
            raise callbacks_timed_out()
        self.raise_error()

    def raise_error(self) -> None:
        if self._failure is not None:
            self._failure.is_reported = True
            raise self._failure.error
