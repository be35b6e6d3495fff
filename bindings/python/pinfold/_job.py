"""The blocking Job."""

from __future__ import annotations

from itertools import chain
from threading import current_thread

from . import _blocking
from ._feed import Piece, Wait
from ._handle import Handle, deadline_after, to_match, to_output
from ._pump import Pump, in_callback
from ._wire import to_bytes, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from re import Pattern
    from typing import Any, TypeVar

    from typing_extensions import Self

    from ._feed import Chunk, Feed
    from ._handle import Match, Output
    from ._options import Data, Seconds
    from ._result import Result
    from ._scope import Launch, Scope
    from ._session import Session
    from ._wire import Reply

    _Made = TypeVar("_Made")


class Job:
    """A command that `start` has started. Any thread may use it.

    Leaving its `with` block stops it. Dropping it closes its input and leaves
    it running, until its Runner closes.
    """

    def __init__(self, session: Session, reply: Reply, launch: Launch) -> None:
        self._handle = Handle(session, reply, launch)
        self._check = launch.check
        self._pump = Pump(self._handle, launch) if launch.callbacks else None

    @property
    def pid(self) -> int | None:
        """The command's own process id, or None if the job was closed or lost as it started."""
        return self._handle.pid

    def wait(self, timeout: Seconds | None = None) -> Result:
        """Return the result when the job has ended and every callback has returned.

        TimeoutError, like Ctrl-C, leaves the job running.
        """
        members, deadline = self._handle.timeout_members(timeout), deadline_after(timeout)
        result = self._handle.take_result(self._wait("job.wait", members))
        if self._pump is not None:
            self._pump.join(deadline)
        return result.check() if self._check else result

    def stop(self, signal: str | int | None = None, grace: Seconds | None = None) -> Result:
        """End the job, and what it kept, and return the result when all of it is gone."""
        members = self._handle.stop_members(signal, grace)
        result = self._handle.take_result(self._wait("job.stop", members))
        # Callbacks that stop each other's jobs would wait for each other.
        if self._pump is not None and not in_callback():
            self._pump.join()
        return result

    def signal(self, signal: str | int) -> None:
        """Send a signal, by name or number, to every process of the job."""
        unwrap(self._request("job.signal", self._handle.signal_members(signal)))

    def set_timeout(self, timeout: Seconds | None) -> None:
        """Move the deadline to this long from now, or lift it with None."""
        unwrap(self._request("job.set_timeout", self._handle.timeout_members(timeout)))

    def write(self, data: Data, fd: int = 0) -> None:
        """Write to stdin, given `stdin="pipe"`, or to an extra pipe, until it has taken all."""
        unwrap(self._wait("job.write", self._handle.fd_members(fd), to_bytes(data, "data")))

    def close_stdin(self, fd: int = 0) -> None:
        """Close stdin, or an extra pipe, after the earlier writes."""
        unwrap(self._wait("job.close_input", self._handle.fd_members(fd)))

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
        reply = self._wait("job.wait_for", self._handle.wait_for_members(text, timeout, cursor))
        if self._pump is not None:
            self._pump.raise_error()
        return to_match(reply)

    def read(self, cursor: int = 0) -> Output:
        """Return the recent output after `cursor`, without waiting for more."""
        return to_output(self._request("job.read", self._handle.cursor_members(cursor)), cursor)

    def __iter__(self) -> Iterator[Chunk]:
        """Iterate over the live output, from where the last iteration left off."""
        return chain.from_iterable(map(Piece.chunks, self._pieces(self._handle.live_feed())))

    def output(self) -> Iterator[Any]:
        """Iterate as `for chunk in job` does, but over the data alone, which is faster."""
        return chain.from_iterable(piece.items for piece in self._pieces(self._handle.live_feed()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        handle = self._handle
        if handle.session.is_ours() and not handle.session.closed:
            if not handle.is_gone():
                handle.take_result(self._wait("job.stop", handle.member))
            if self._pump is not None and not self._pump.is_reported:
                self._pump.join()

    def __del__(self) -> None:
        if getattr(self, "_pump", None) is not None:
            self._handle.abandon()

    def __repr__(self) -> str:
        return f"<pinfold.Job pid={self.pid}>"

    def _pieces(self, feed: Feed) -> Iterator[Piece]:
        iteration = object()
        try:
            while True:
                feed.note_reader(iteration, current_thread())
                piece = feed.next_piece()
                if piece is None:
                    return
                yield piece
                feed.remove(piece)
        finally:
            feed.reader_left(iteration)

    def _request(self, op: str, members: str, body: bytes = b"") -> Reply:
        return _blocking.request(self._handle.session, op, members, body)

    def _wait(self, op: str, members: str, body: bytes = b"") -> Reply:
        """Make a request that the job may only answer once its live output has been read."""
        feeds = [] if self._handle.live is None else [self._handle.live]
        if self._pump is not None and self._pump.is_calling():
            feeds.append(self._pump.feed)
        if not feeds:
            return self._request(op, members, body)
        wait = Wait(feeds, current_thread())
        try:
            return _blocking.request(self._handle.session, op, members, body, None, wait.begin)
        finally:
            wait.end()


def _start_and(scope: Scope, launch: Launch, use: Callable[[Session, Reply], _Made]) -> _Made:
    """Start a job, and end it on any exception, since the caller then has no Job to stop."""
    for callback in launch.callbacks.values():
        _blocking.refuse_coroutine_function(callback)
    sent: list[tuple[Session, int]] = []
    try:
        return use(*scope.request("start", launch.members, launch.input, sent))
    except BaseException:
        if sent and sent[-1][0].is_ours():
            _blocking.despite_interrupts(lambda: _blocking.undo(*sent[-1], "start"))
        raise


def start_job(scope: Scope, launch: Launch) -> Job:
    def make(session: Session, reply: Reply) -> Job:
        job = Job(session, reply, launch)
        scope.has_jobs = True
        return job

    return _start_and(scope, launch, make)


def run_with_callbacks(scope: Scope, launch: Launch) -> Result:
    """Run a command, and call its callbacks on this thread."""

    def follow(session: Session, reply: Reply) -> Result:
        handle = Handle(session, reply, launch)
        feed = handle.callback_feed(launch)
        try:
            while (piece := feed.next_piece()) is not None:
                callback = launch.callbacks[piece.fd]
                for data in piece.items:
                    callback(data)
                feed.remove(piece)
        except BaseException:
            feed.discard()  # Or a job that writes as it stops would sit out its grace.
            raise
        return handle.take_result(_blocking.request(session, "job.wait", handle.member))

    return _start_and(scope, launch, follow)
