"""Live output for `async for` and for callbacks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from time import monotonic
from typing import Generic, TypeVar

from .._feed import Feed, Piece
from .._handle import Handle, callbacks_timed_out
from .._scope import Launch
from ._request import Signal, request

_Item = TypeVar("_Item")


async def _next_piece(feed: Feed) -> Piece | None:
    while (piece := feed.peek()) is None and not feed.is_finished():
        if (fetch := feed.own_fetch()) is not None:
            number, members = fetch
            try:
                feed.store(number, await request(feed.session, "job.next", members))
            except asyncio.CancelledError:
                feed.fetch()  # Or a reader that polls could be cancelled before every reply.
                raise
        else:
            ready = Signal()
            feed.when_ready(ready.set_from_thread)
            await ready.wait()
    return piece


class Iteration(Generic[_Item]):
    """An `async for` over live output.

    An async generator would be finished by a cancel, and closed only some time after a `break`.
    """

    def __init__(self, job: object, feed: Feed, items: Callable[[Piece], Iterator[_Item]]):
        self._job = job  # Keeps the job's output from being discarded.
        self._feed = feed
        self._items_of = items
        self._piece: Piece | None = None
        self._items: Iterator[_Item] = iter(())

    def __aiter__(self) -> Iteration[_Item]:
        return self

    async def __anext__(self) -> _Item:
        while True:
            for item in self._items:
                return item
            self._feed.note_reader(id(self), asyncio.current_task())
            if self._piece is not None:
                self._feed.remove(self._piece)
            self._piece = None
            self._piece = await _next_piece(self._feed)
            if self._piece is None:
                raise StopAsyncIteration
            self._items = self._items_of(self._piece)

    def __del__(self) -> None:
        self._feed.reader_left(id(self))


async def call_callbacks(feed: Feed, launch: Launch) -> None:
    while (piece := await _next_piece(feed)) is not None:
        callback = launch.callbacks[piece.fd]
        _in_progress.add(feed)
        try:
            for data in piece.items:
                returned = callback(data)
                if returned is not None and hasattr(returned, "__await__"):
                    await returned
        finally:
            _in_progress.discard(feed)
        feed.remove(piece)


# A loop refers to its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()
# Set for a callback, and so for the tasks that it makes, as asyncio.wait_for does.
_calling: ContextVar[Feed | None] = ContextVar("pinfold_callback", default=None)
# The feeds with a callback under way. Only those can be waiting for a task that one has made.
_in_progress: set[Feed] = set()


def in_callback() -> bool:
    """Say whether the caller is a callback of any started job, or a task that one may await."""
    return _calling.get() in _in_progress


class Pump:
    """The task that calls a started job's callbacks."""

    def __init__(self, handle: Handle, launch: Launch) -> None:
        self.feed = handle.callback_feed(launch)
        self.is_reported = False
        self._task = asyncio.create_task(_pump(handle, self.feed, launch))
        _tasks.add(self._task)
        self._task.add_done_callback(_tasks.discard)

    def is_calling(self) -> bool:
        """Say whether the caller is one of the callbacks, or a task that one may be awaiting."""
        return _calling.get() is self.feed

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


async def _pump(handle: Handle, feed: Feed, launch: Launch) -> None:
    _calling.set(feed)
    try:
        await call_callbacks(feed, launch)
    except BaseException as error:
        feed.discard()
        # A cancel comes from the end of the loop, which is no reason to end the job.
        if not isinstance(error, (asyncio.CancelledError, GeneratorExit)):
            handle.stop_soon()
        raise
