"""The Job for asyncio."""

from __future__ import annotations

from collections.abc import AsyncIterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .._feed import Chunk, Piece
from .._handle import (
    BaseJob,
    Handle,
    deadline_after,
    known_job,
    listed_jobs,
    stop_members,
    wait_for_members,
    write_request,
)
from .._views import to_match, to_output, to_processes, to_screen
from .._wire import dump_given, error_kind, unwrap
from ._live import Callbacks, Iteration, call_callbacks, has_other_reader, in_callback
from ._request import request, request_in, undo

if TYPE_CHECKING:
    from re import Pattern
    from types import EllipsisType

    from typing_extensions import Self

    from .._options import Data, Seconds
    from .._result import Result
    from .._scope import Scope
    from .._spec import Launch
    from .._views import Match, Output, Process, Progress, Screen
    from .._wire import Reply


class Job(BaseJob):
    """As `pinfold.Job`, with calls to await. Its callbacks run on the loop that started it."""

    def __init__(self, scope: Scope, handle: Handle) -> None:
        super().__init__(scope, handle)
        self._callbacks = Callbacks(handle) if handle.callbacks else None

    async def wait(self, timeout: Seconds | None = None) -> Result:
        """As `pinfold.Job.wait`. A cancel leaves the job running."""
        members, deadline = dump_given(timeout=timeout), deadline_after(timeout)
        result = self._handle.take_result(await self._wait("job.wait", members))
        if self._callbacks is not None:
            await self._callbacks.join(deadline)
        return result.check() if self._check else result

    async def stop(self, signal: str | int | None = None, grace: Seconds | None = None) -> Result:
        """End the job, and what it kept, and return the result when all of it is gone."""
        members = stop_members(signal, grace)
        result = self._handle.take_result(await self._request("job.stop", members))
        # Callbacks that stop each other's jobs would wait for each other.
        if self._callbacks is not None and not in_callback():
            await self._callbacks.join()
        return result

    async def signal(self, signal: str | int) -> None:
        """Send a signal, by name or number, to every process of the job."""
        unwrap(await self._request("job.signal", dump_given(signal=signal)))

    async def set_timeout(self, timeout: Seconds | None) -> None:
        """Move the deadline to this long from now, or lift it with None."""
        unwrap(await self._request("job.set_timeout", dump_given(timeout=timeout)))

    async def write(self, data: Data, fd: int = 0) -> None:
        """Write to the terminal, to stdin if it is a "pipe", or to an extra pipe."""
        unwrap(await self._request("job.write", *write_request(data, fd)))

    async def close_stdin(self, fd: int = 0) -> None:
        """End the input, or an extra pipe, after the earlier writes."""
        unwrap(await self._request("job.close_input", dump_given(fd=fd)))

    async def press(self, *keys: str) -> None:
        """Press keys on the terminal, such as "ctrl+c", "up" and "enter"."""
        unwrap(await self._request("job.press", dump_given(keys=keys)))

    async def resize(self, cols: int, rows: int) -> None:
        """Change the terminal's size."""
        unwrap(await self._request("job.resize", dump_given(cols=cols, rows=rows)))

    async def screen(self) -> Screen:
        """Return what a person would see on the terminal, also after the end."""
        return to_screen(await self._request("job.screen"))

    async def processes(self) -> list[Process]:
        """Return the job's live processes."""
        return to_processes(await self._request("job.processes"))

    async def progress(
        self, wait: Seconds | EllipsisType = ..., max_bytes: int | EllipsisType | None = ...
    ) -> Progress:
        """As `pinfold.Job.progress`. After a cancel, the next call has that call's text too."""
        members = self._handle.begin_progress(wait, max_bytes)
        return self._handle.take_progress(await self._wait("job.progress", members))

    async def wait_for(
        self,
        text: str | bytes | Pattern[str] | Pattern[bytes],
        timeout: Seconds | None = None,
        *,
        cursor: int = 0,
    ) -> Match:
        """As `pinfold.Job.wait_for`."""
        reply = await self._wait("job.wait_for", wait_for_members(text, timeout, cursor))
        if self._callbacks is not None:
            self._callbacks.raise_error()
        return to_match(reply)

    async def read(self, cursor: int = 0) -> Output:
        """Return the recent output after `cursor`, without waiting for more."""
        return to_output(await self._request("job.read", dump_given(cursor=cursor)), cursor)

    def __aiter__(self) -> AsyncIterator[Chunk]:
        """Iterate over the live output, from where the last iteration left off."""
        return Iteration(self, self._handle.live_feed(), Piece.chunks)

    def output(self) -> AsyncIterator[Any]:
        """Iterate as `async for chunk in job` does, but over the data alone."""
        return Iteration(self, self._handle.live_feed(), attrgetter("items"))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        handle, callbacks = self._handle, self._callbacks
        if handle.is_ours_to_end():
            if not handle.is_gone():
                handle.take_result(await self._request("job.stop"))
            if callbacks is not None and not callbacks.is_reported:
                await callbacks.join()

    async def _request(self, op: str, members: str = "", body: bytes = b"") -> Reply:
        return await request(self._handle.session, op, self._handle.member + members, body)

    async def _wait(self, op: str, members: str) -> Reply:
        """Make a request that the job may only answer once its live output is out of the way."""
        unread = self._handle.unread_member(
            has_other_reader=has_other_reader(self._handle.live),
            in_own_callback=self._callbacks is not None and self._callbacks.is_calling(),
        )
        return await self._request(op, members + unread)


async def run_with_callbacks(scope: Scope, launch: Launch) -> Result:
    """Run a command, and call its callbacks in this task."""
    session, reply = await request_in(scope, "start", launch.members, launch.input)
    handle = Handle(session, reply, launch)
    try:
        await call_callbacks(handle)
        return handle.take_result(await request(session, "job.wait", handle.member))
    except GeneratorExit:
        session.post("job.stop", handle.member)  # The task is being destroyed, and can't wait.
        raise
    except BaseException:
        await undo(session, "start", reply[0]["id"])
        raise


async def list_jobs(scope: Scope) -> list[Job]:
    jobs = []
    for session, runner in scope.places():
        for listed in listed_jobs(await request(session, "runner.jobs", runner)):
            if (job := known_job(scope, session, listed)) is None:
                reply = await request(session, "job.open", runner + dump_given(number=listed["id"]))
                if error_kind(reply) == "closed":
                    continue  # It has ended meanwhile.
                job = Job(scope, Handle(session, reply, listed))
            jobs.append(job)
    return jobs
