"""The blocking Job."""

from __future__ import annotations

from operator import attrgetter

from ._blocking import refuse_coroutine_function, request
from ._feed import Piece
from ._handle import (
    BaseJob,
    Handle,
    deadline_after,
    known_job,
    listed_jobs,
    stop_members,
    wait_for_members,
    write_request,
)
from ._live import Callbacks, call_callbacks, has_other_reader, in_callback, iterate
from ._views import to_match, to_output, to_processes, to_screen
from ._wire import dump_given, error_kind, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from re import Pattern
    from types import EllipsisType
    from typing import Any

    from typing_extensions import Self

    from ._feed import Chunk
    from ._options import Data, Seconds
    from ._result import Result
    from ._scope import Scope
    from ._spec import Launch
    from ._transport import Session
    from ._views import Match, Output, Process, Progress, Screen
    from ._wire import Fields, Reply


class Job(BaseJob):
    """A command that `start` has started. Any thread may use it.

    Leaving its `with` block stops it. Dropping it closes its input and leaves
    it running, until its Runner closes.
    """

    def __init__(self, scope: Scope, handle: Handle) -> None:
        super().__init__(scope, handle)
        self._callbacks = Callbacks(handle) if handle.callbacks else None

    def wait(self, timeout: Seconds | None = None) -> Result:
        """Return the result when the job has ended and every callback has returned.

        TimeoutError, like Ctrl-C, leaves the job running.
        """
        members, deadline = dump_given(timeout=timeout), deadline_after(timeout)
        result = self._handle.take_result(self._wait("job.wait", members))
        if self._callbacks is not None:
            self._callbacks.join(deadline)
        return result.check() if self._check else result

    def stop(self, signal: str | int | None = None, grace: Seconds | None = None) -> Result:
        """End the job, and what it kept, and return the result when all of it is gone."""
        result = self._handle.take_result(self._request("job.stop", stop_members(signal, grace)))
        # Callbacks that stop each other's jobs would wait for each other.
        if self._callbacks is not None and not in_callback():
            self._callbacks.join()
        return result

    def signal(self, signal: str | int) -> None:
        """Send a signal, by name or number, to every process of the job."""
        unwrap(self._request("job.signal", dump_given(signal=signal)))

    def set_timeout(self, timeout: Seconds | None) -> None:
        """Move the deadline to this long from now, or lift it with None."""
        unwrap(self._request("job.set_timeout", dump_given(timeout=timeout)))

    def write(self, data: Data, fd: int = 0) -> None:
        """Write to the terminal, to stdin if it is a "pipe", or to an extra pipe."""
        unwrap(self._request("job.write", *write_request(data, fd)))

    def close_stdin(self, fd: int = 0) -> None:
        """End the input, or an extra pipe, after the earlier writes."""
        unwrap(self._request("job.close_input", dump_given(fd=fd)))

    def press(self, *keys: str) -> None:
        """Press keys on the terminal, such as "ctrl+c", "up" and "enter"."""
        unwrap(self._request("job.press", dump_given(keys=keys)))

    def resize(self, cols: int, rows: int) -> None:
        """Change the terminal's size."""
        unwrap(self._request("job.resize", dump_given(cols=cols, rows=rows)))

    def screen(self) -> Screen:
        """Return what a person would see on the terminal, also after the end."""
        return to_screen(self._request("job.screen"))

    def processes(self) -> list[Process]:
        """Return the job's live processes."""
        return to_processes(self._request("job.processes"))

    def progress(
        self, wait: Seconds | EllipsisType = ..., max_bytes: int | EllipsisType | None = ...
    ) -> Progress:
        """Return what is new, when the job ends or waits for input, or after `wait` (10 s).

        The text is cleaned, and cut to `max_bytes` (30,000; None lifts it).
        """
        members = self._handle.begin_progress(wait, max_bytes)
        return self._handle.take_progress(self._wait("job.progress", members))

    def wait_for(
        self,
        text: str | bytes | Pattern[str] | Pattern[bytes],
        timeout: Seconds | None = None,
        *,
        cursor: int = 0,
    ) -> Match:
        """Wait until the output after `cursor` holds a text or matches a pattern.

        It raises TimeoutError, or OutputEndedError, and leaves the job as it is.
        """
        reply = self._wait("job.wait_for", wait_for_members(text, timeout, cursor))
        if self._callbacks is not None:
            self._callbacks.raise_error()
        return to_match(reply)

    def read(self, cursor: int = 0) -> Output:
        """Return the recent output after `cursor`, without waiting for more."""
        return to_output(self._request("job.read", dump_given(cursor=cursor)), cursor)

    def __iter__(self) -> Iterator[Chunk]:
        """Iterate over the live output, from where the last iteration left off."""
        return iterate(self, self._handle.live_feed(), Piece.chunks)

    def output(self) -> Iterator[Any]:
        """Iterate as `for chunk in job` does, but over the data alone, which is faster."""
        return iterate(self, self._handle.live_feed(), attrgetter("items"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        handle, callbacks = self._handle, self._callbacks
        if handle.is_ours_to_end():
            if not handle.is_gone():
                handle.take_result(self._request("job.stop"))
            if callbacks is not None and not callbacks.is_reported():
                callbacks.join()

    def _request(self, op: str, members: str = "", body: bytes = b"") -> Reply:
        reply: Reply = request(self._handle.session, op, self._handle.member + members, body)
        return reply

    def _wait(self, op: str, members: str) -> Reply:
        """Make a request that the job may only answer once its live output is out of the way."""
        unread = self._handle.unread_member(
            has_other_reader=has_other_reader(self._handle.live),
            in_own_callback=self._callbacks is not None and in_callback() is self._callbacks,
        )
        return self._request(op, members + unread)


def _start(scope: Scope, launch: Launch, use: Callable[[Handle], Any]) -> Any:
    """Start a job, and end it on any exception, since the caller then has no Job to stop.

    The exception's traceback keeps the handle until that is done.
    """
    for callback in launch.callbacks.values():
        refuse_coroutine_function(callback)
    return scope.request(
        "start",
        launch.members,
        launch.input,
        lambda session, reply: use(Handle(session, reply, launch)),
    )


def start_job(scope: Scope, launch: Launch) -> Job:
    job: Job = _start(scope, launch, lambda handle: Job(scope, handle))
    return job


def run_with_callbacks(scope: Scope, launch: Launch) -> Result:
    """Run a command, and call its callbacks on this thread."""

    def follow(handle: Handle) -> Result:
        call_callbacks(handle)
        return handle.take_result(request(handle.session, "job.wait", handle.member))

    result: Result = _start(scope, launch, follow)
    return result


def list_jobs(scope: Scope) -> list[Job]:
    def open_job(session: Session, runner: str, listed: Fields) -> Any:
        def use(reply: Reply) -> Job | None:
            is_gone = error_kind(reply) == "closed"
            return None if is_gone else Job(scope, Handle(session, reply, listed))

        return request(session, "job.open", runner + dump_given(number=listed["id"]), use=use)

    jobs = [
        known_job(scope, session, listed) or open_job(session, runner, listed)
        for session, runner in scope.places()
        for listed in listed_jobs(request(session, "runner.jobs", runner))
    ]
    return [job for job in jobs if job is not None]
