"""The Job for asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .._feed import Chunk, Piece, Wait
from .._handle import Handle, Match, Output, deadline_after, to_match, to_output
from .._result import Result
from .._scope import Launch, Scope
from .._wire import to_bytes, unwrap
from ._live import Iteration, Pump, call_callbacks, in_callback
from ._request import request, request_in, undo

if TYPE_CHECKING:
    from re import Pattern

    from typing_extensions import Self

    from .._options import Data, Seconds
    from .._session import Session
    from .._wire import Reply


class Job:
    """As `pinfold.Job`, with calls to await. Its callbacks run on the loop that started it."""

    def __init__(self, session: Session, reply: Reply, launch: Launch) -> None:
        self._handle = Handle(session, reply, launch)
        self._check = launch.check
        self._pump = Pump(self._handle, launch) if launch.callbacks else None

    @property
    def pid(self) -> int | None:
        """The command's own process id, or None if the job was closed or lost as it started."""
        return self._handle.pid

    async def wait(self, timeout: Seconds | None = None) -> Result:
        """Return the result when the job has ended and every callback has returned.

        TimeoutError, like a cancel, leaves the job running.
        """
        members, deadline = self._handle.timeout_members(timeout), deadline_after(timeout)
        result = self._handle.take_result(await self._wait("job.wait", members))
        if self._pump is not None:
            await self._pump.join(deadline)
        return result.check() if self._check else result

    async def stop(self, signal: str | int | None = None, grace: Seconds | None = None) -> Result:
        """End the job, and what it kept, and return the result when all of it is gone."""
        members = self._handle.stop_members(signal, grace)
        result = self._handle.take_result(await self._wait("job.stop", members))
        # Callbacks that stop each other's jobs would wait for each other.
        if self._pump is not None and not in_callback():
            await self._pump.join()
        return result

    async def signal(self, signal: str | int) -> None:
        """Send a signal, by name or number, to every process of the job."""
        unwrap(await self._request("job.signal", self._handle.signal_members(signal)))

    async def set_timeout(self, timeout: Seconds | None) -> None:
        """Move the deadline to this long from now, or lift it with None."""
        unwrap(await self._request("job.set_timeout", self._handle.timeout_members(timeout)))

    async def write(self, data: Data, fd: int = 0) -> None:
        """Write to stdin, given `stdin="pipe"`, or to an extra pipe, until it has taken all."""
        unwrap(await self._wait("job.write", self._handle.fd_members(fd), to_bytes(data, "data")))

    async def close_stdin(self, fd: int = 0) -> None:
        """Close stdin, or an extra pipe, after the earlier writes."""
        unwrap(await self._wait("job.close_input", self._handle.fd_members(fd)))

    async def wait_for(
        self,
        text: str | bytes | Pattern[str] | Pattern[bytes],
        timeout: Seconds | None = None,
        *,
        cursor: int = 0,
    ) -> Match:
        """Wait until the output after `cursor` holds a text or matches a pattern.

        It raises TimeoutError, or OutputEndedError, and leaves the job as it is.
        """
        members = self._handle.wait_for_members(text, timeout, cursor)
        reply = await self._wait("job.wait_for", members)
        if self._pump is not None:
            self._pump.raise_error()
        return to_match(reply)

    async def read(self, cursor: int = 0) -> Output:
        """Return the recent output after `cursor`, without waiting for more."""
        reply = await self._request("job.read", self._handle.cursor_members(cursor))
        return to_output(reply, cursor)

    def __aiter__(self) -> AsyncIterator[Chunk]:
        """Iterate over the live output, from where the last iteration left off."""
        return Iteration(self, self._handle.live_feed(), Piece.chunks)

    def output(self) -> AsyncIterator[Any]:
        """Iterate as `async for chunk in job` does, but over the data alone."""
        return Iteration(self, self._handle.live_feed(), attrgetter("items"))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        handle = self._handle
        if handle.session.is_ours() and not handle.session.closed:
            if not handle.is_gone():
                handle.take_result(await self._wait("job.stop", handle.member))
            if self._pump is not None and not self._pump.is_reported:
                await self._pump.join()

    def __del__(self) -> None:
        if getattr(self, "_pump", None) is not None:
            self._handle.abandon()

    def __repr__(self) -> str:
        return f"<pinfold.aio.Job pid={self.pid}>"

    async def _request(self, op: str, members: str, body: bytes = b"") -> Reply:
        return await request(self._handle.session, op, members, body)

    async def _wait(self, op: str, members: str, body: bytes = b"") -> Reply:
        """Make a request that the job may only answer once its live output has been read."""
        feeds = [] if self._handle.live is None else [self._handle.live]
        if self._pump is not None and self._pump.is_calling():
            feeds.append(self._pump.feed)
        if not feeds:
            return await self._request(op, members, body)
        wait = Wait(feeds, asyncio.current_task())
        try:
            return await request(self._handle.session, op, members, body, wait.begin)
        finally:
            wait.end()


async def run_with_callbacks(scope: Scope, launch: Launch) -> Result:
    """Run a command, and call its callbacks in this task."""
    session, reply = await request_in(scope, "start", launch.members, launch.input)
    handle = Handle(session, reply, launch)
    feed = handle.callback_feed(launch)
    try:
        await call_callbacks(feed, launch)
        return handle.take_result(await request(session, "job.wait", handle.member))
    except GeneratorExit:
        handle.stop_soon()  # The task is being destroyed, and can't wait.
        raise
    except BaseException:
        feed.discard()
        await undo(session, reply[0]["id"], "start")
        raise
