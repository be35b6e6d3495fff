"""Live output, between the library and whoever reads it."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from io import BytesIO
from itertools import repeat
from operator import itemgetter

from ._blocking import request, require_ours
from ._errors import OutputDroppedError, to_exception
from ._latch import Latch
from ._result import decode
from ._wire import dump, frame, new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ._session import Session
    from ._wire import Body, Fields, Reply

# How much unread output a wait sets aside for a later iteration.
BACKLOG_BYTES = 16 * 1024 * 1024
_PIECE_OVERHEAD_BYTES = 256
_STREAM_NAMES = {1: "stdout", 2: "stderr"}


class Chunk(tuple["str | int", "Any"]):
    """A piece of live output, which unpacks as `stream, data`."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def stream(self) -> str | int: ...
        @property
        def data(self) -> Any: ...

    else:
        stream = property(itemgetter(0), doc='"stdout", "stderr" or an extra descriptor.')
        data = property(itemgetter(1), doc="str, or bytes.")

    def __repr__(self) -> str:
        return f"Chunk(stream={self.stream!r}, data={self.data!r})"


class Piece:
    """One reply's output. Its items are handed out once, across all iterations."""

    def __init__(self, fields: Fields, body: Body, by_line: bool, offset: int) -> None:
        self.fd: int = fields["fd"]
        self.offset = offset
        # Unlike splitlines, BytesIO splits at newlines alone.
        self.items: Iterator[Any] = (
            map(bytes.decode, BytesIO(body)) if by_line else iter((decode(body, fields["binary"]),))
        )

    def chunks(self) -> Iterator[Chunk]:
        # No Python code runs for each item, and none is taken ahead of its turn.
        stream = _STREAM_NAMES.get(self.fd, self.fd)
        return map(Chunk, zip(repeat(stream), self.items))


class _Link:
    """A piece's place in a backlog. It is apart from the piece, which a paused iteration holds."""

    __slots__ = ("end", "following", "number", "piece")

    def __init__(self, number: int, end: int, piece: Piece | None) -> None:
        self.number = number
        self.end = end
        #: None once it has been read.
        self.piece = piece
        #: Only the first counts. Any other is the same piece, fetched in a race.
        self.following: list[_Link] = []


class Feed:
    """Fetches a job's live output, on demand, into a backlog that outlasts any one iteration.

    Where readers fetch by themselves, pieces are asked for by number, and Go
    repeats one until the next is asked for. Elsewhere only the session's thread
    takes them, in order. Either way an interrupted reader loses nothing, and a
    second fetch made in a race does no harm. That is why there is no lock, which
    finalizers couldn't take.
    """

    def __init__(
        self, session: Session, job: int, fds: list[int] | bool, by_line: bool, has_reader: bool
    ) -> None:
        # Numbering costs a copy, and over stdio every reply passes that thread anyway.
        self._numbered = has_reader and session.transport == "library"
        self.session = session
        self._members = f',"job":{job}' + ("" if fds is True else f',"fds":{dump(fds, "live")}')
        self._by_line = by_line
        # The backlog's ends. A race may set either back, and its next use catches up.
        self._last_read = self._last_fetched = _Link(0, 0, None)
        self._fetches: set[int] = set()
        self._ended = False
        self._error: Fields | None = None
        self._dropped = False
        self._sleepers: deque[Callable[[], object]] = deque()
        # The thread or task behind each open iteration, and those that wait for the job.
        self._readers: dict[object, Any] = {}
        self._waiters: list[object] = []

    def peek(self) -> Piece | None:
        """Return the oldest piece, if there is one yet. It stays there until `remove`."""
        link = self._last_read
        while link.following:
            link = link.following[0]
            if (piece := link.piece) is not None:
                return piece
            self._last_read = link
        return None

    def remove(self, piece: Piece) -> None:
        for link in self._last_read.following:
            if link.piece is piece:  # Or else another iteration has finished it too.
                link.piece = None
        self._keep_job_moving()

    def is_finished(self) -> bool:
        """Say whether all output has been read, and raise if it was cut short."""
        if not self._ended or self.peek() is not None:
            return False
        if self._dropped:
            raise OutputDroppedError(
                f"more than {BACKLOG_BYTES >> 20} MiB of live output went unread during a wait "
                "for the job, so the rest was dropped"
            )
        if self._error is not None:
            raise to_exception(self._error)
        return True

    def when_ready(self, wake: Callable[[], object]) -> None:
        """Call `wake`, on any thread, once there is a piece or there will be no more."""
        require_ours(self.session)
        self._sleepers.append(wake)
        if not self._ended and self.peek() is None:
            self.fetch()
        # Looked at again, since a reader may have stored a piece, and that fetch be for the next.
        if self._ended or self.peek() is not None:
            self._wake_all()

    def next_piece(self) -> Piece | None:
        """Block until there is a piece, or return None at the end."""
        while (piece := self.peek()) is None and not self.is_finished():
            if (fetch := self.own_fetch()) is not None:
                number, members = fetch
                self.store(number, request(self.session, "job.next", members))
            else:
                ready = Latch()
                self.when_ready(ready.set)
                ready.wait()
        return piece

    def fetch(self) -> None:
        """Have the session's thread fetch a piece."""
        if self._fetches:
            return
        request_id, (number, members) = new_id(), self._next_fetch()
        message = frame(request_id, "job.next", members)
        try:
            self._fetches.add(request_id)
            self.session.submit(
                request_id, "job.next", message, b"", lambda reply: self._arrived(number, reply)
            )
        except BaseException:
            self._fetches.discard(request_id)
            raise

    def own_fetch(self) -> tuple[int, str] | None:
        """Return the number and request of the piece that a reader lacks, unless it is on its way.

        A reader that asks by itself is spared two switches of thread.
        """
        if self._fetches or not self._numbered:
            return None
        fetch = self._next_fetch()
        # Looked at last, or this could wait for one piece while another lies unread.
        return fetch if self.peek() is None else None

    def store(self, number: int, reply: Reply) -> None:
        last = self._newest()
        if self._numbered and number != last.number + 1:
            return  # Another fetch was first.
        message, body = reply
        fields = message.get("ok")
        if fields is None or fields.get("done"):
            self._error = message.get("error")
            self._ended = True
        else:
            piece = Piece(fields, body, self._by_line, last.end)
            last.following.append(
                _Link(number, last.end + len(body) + _PIECE_OVERHEAD_BYTES, piece)
            )

    def note_reader(self, iteration: object, reader: object) -> None:
        self._readers[iteration] = reader

    def reader_left(self, iteration: object) -> None:
        self._readers.pop(iteration, None)
        self._keep_job_moving()

    def begin_wait(self, waiter: object) -> None:
        """Note that a thread or task waits for the job, which must then not wait for it."""
        self._waiters.append(waiter)
        self._keep_job_moving()

    def end_wait(self, waiter: object) -> None:
        with suppress(ValueError):  # It was interrupted before it began.
            self._waiters.remove(waiter)

    def discard(self) -> None:
        self.session.post(frame(None, "job.discard", self._members))

    def _keep_job_moving(self) -> None:
        if not self._waiters or self._ended or self._dropped or not self.session.is_ours():
            return
        oldest = self.peek()
        if oldest is None or self._newest().end - oldest.offset <= BACKLOG_BYTES:
            self.fetch()
        elif not any(map(self._will_read, self._readers.copy().values())):
            self._dropped = True
            self.discard()

    def _will_read(self, reader: Any) -> bool:
        alive = reader.is_alive() if hasattr(reader, "is_alive") else not reader.done()
        return alive and reader not in self._waiters

    def _newest(self) -> _Link:
        link = self._last_fetched
        while link.following:
            self._last_fetched = link = link.following[0]
        return link

    def _next_fetch(self) -> tuple[int, str]:
        number = self._newest().number + 1
        return number, f'{self._members},"piece":{number}' if self._numbered else self._members

    def _arrived(self, number: int, reply: Reply) -> None:
        self.store(number, reply)
        self._fetches.discard(reply[0]["id"])
        self._wake_all()
        self._keep_job_moving()

    def _wake_all(self) -> None:
        # Only those that are asleep now: one that wakes may be back at once.
        for _ in range(len(self._sleepers)):
            try:
                wake = self._sleepers.popleft()
            except IndexError:
                return
            wake()


class Wait:
    """A thread's or task's request to a job, which must not wait for that reader of these feeds.

    It begins only if the request has to wait. Most writes don't, and so cause no fetch.
    """

    def __init__(self, feeds: list[Feed], waiter: object) -> None:
        self._feeds, self._waiter = feeds, waiter
        self._begun: list[Feed] = []

    def begin(self) -> None:
        for feed in self._feeds:
            self._begun.append(feed)
            feed.begin_wait(self._waiter)

    def end(self) -> None:
        for feed in self._begun:
            feed.end_wait(self._waiter)
