"""Live output for `async for` and for callbacks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from time import monotonic
from typing import Generic, TypeVar

from .._feed import Feed, Piece
from .._handle import Handle, callbacks_timed_out
from .._wire import unwrap
from ._request import request

_Item = TypeVar("_Item")


async def _piece_after(feed: Feed, last: Piece | None) -> Piece | None:
    if feed.piece is last:
        # Stored after a cancel too, or a reader that polls could be cancelled before every reply.
        keep = partial(feed.store, last)
        reply = await request(feed.session, "job.next", feed.members_after(last), keep=keep)
        if feed.piece is last:
            unwrap(reply)
            return None
    return feed.piece


class Iteration(Generic[_Item]):
    """An `async for` over live output.

    An async generator would be finished by a cancel, and closed only some time after a `break`.
    """

    def __init__(self, job: object, feed: Feed, items: Callable[[Piece], Iterator[_Item]]):
        self._job = job  # Keeps the job's output from being discarded.
        self._feed = feed
        self._presence = feed.begin_iteration()
        self._items_of = items
        self._last: Piece | None = None
        self._items: Iterator[_Item] = iter(())

    def __aiter__(self) -> Iteration[_Item]:
        return self

    async def __anext__(self) -> _Item:
        while True:
            for item in self._items:
                return item
            self._presence.reader = asyncio.current_task()
            if (piece := await _piece_after(self._feed, self._last)) is None:
                raise StopAsyncIteration
            self._last, self._items = piece, self._items_of(piece)


def has_other_reader(feed: Feed | None) -> bool:
    reader = feed.reader() if feed else None
    return reader is not None and reader is not asyncio.current_task() and not reader.done()


async def call_callbacks(handle: Handle) -> None:
    assert handle.callbacks is not None and handle.launch is not None
    piece = None
    try:
        while (piece := await _piece_after(handle.callbacks, piece)) is not None:
            _under_way.add(handle)
            for data in piece.items:
                returned = handle.launch.callbacks[piece.fd](data)
                if returned is not None and hasattr(returned, "__await__"):
                    await returned
            _under_way.discard(handle)
    except BaseException:
        _under_way.discard(handle)
        handle.callbacks.discard()  # Or a job that writes as it stops would be held up.
        raise


# A loop refers to its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()
# Set for a callback, and so for the tasks that it makes, as asyncio.wait_for does.
_calling: ContextVar[Handle | None] = ContextVar("pinfold_callback", default=None)
# The jobs with a callback under way. Only those can be waiting for a task that one has made.
_under_way: set[Handle] = set()


def in_callback() -> bool:
    """Say whether the caller is a callback of any started job, or a task that one may await."""
    return _calling.get() in _under_way


class Callbacks:
    """The task that calls a started job's callbacks."""

    def __init__(self, handle: Handle) -> None:
        self.is_reported = False
        self._handle = handle
        self._task = asyncio.create_task(_call(handle))
        _tasks.add(self._task)
        self._task.add_done_callback(_tasks.discard)

    def is_calling(self) -> bool:
        """Say whether the caller is one of the callbacks, or a task that one may be awaiting."""
        return _calling.get() is self._handle

    async def join(self, deadline: float | None = None) -> None:
        """Wait for the last callback, and raise what one of them raised."""
        if not self._task.done() and not self.is_calling():
            left = None if deadline is None else deadline - monotonic()
            await asyncio.wait([self._task], timeout=left)
            if not self._task.done():
                raise callbacks_timed_out()
        self.raise_error()

    def raise_error(self) -> None:
        if self._task.done() and not self._task.cancelled() and self._task.exception():
            self.is_reported = True
            self._task.result()


async def _call(handle: Handle) -> None:
    _calling.set(handle)
    try:
        await call_callbacks(handle)
    except BaseException as error:
        # A cancel comes from the end of the loop, which is no reason to end the job.
        if not isinstance(error, (asyncio.CancelledError, GeneratorExit)):
            handle.session.post("job.stop", handle.member)
        raise
