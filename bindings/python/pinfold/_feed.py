"""Live output, apart from whether its readers block or await. Go holds all that is unread."""

from __future__ import annotations

from _thread import RLock
from io import BytesIO
from itertools import repeat
from operator import itemgetter
from weakref import ref

from ._interrupts import Finalizer
from ._wire import decode, dump_given

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ._transport import Session
    from ._wire import Reply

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

    def __init__(self, number: int, fd: int, items: Iterator[Any]) -> None:
        self.number, self.fd, self.items = number, fd, items

    def chunks(self) -> Iterator[Chunk]:
        # No Python code runs for each item, and none is taken ahead of its turn.
        return map(Chunk, zip(repeat(_STREAM_NAMES.get(self.fd, self.fd)), self.items))


class Presence(Finalizer):
    """What a feed's open iterations share. When the last one goes, it tells Go."""

    #: The thread or task that last asked for a piece.
    reader: Any = None


class Feed:
    """The latest piece of some live streams.

    Pieces are asked for by number, and Go repeats one until the next is asked for.
    So an interrupted reader loses nothing, and two readers may ask at once.
    """

    def __init__(self, session: Session, job: str, fds: list[int] | bool, by_line: bool) -> None:
        self.session = session
        self.members = job + dump_given(fds=... if fds is True else fds)
        self.piece = Piece(0, 0, iter(()))
        self._by_line = by_line
        self._storing = RLock()
        self._presence: Callable[[], Presence | None] = lambda: None

    def members_after(self, last: Piece) -> str:
        return f'{self.members},"piece":{last.number + 1}'

    def store(self, last: Piece, reply: Reply) -> None:
        """Take the reply as the piece after `last`, if it has one and no other reader was first."""
        fields, body = reply[0].get("ok"), reply[1]
        if fields is None or fields.get("done"):
            return
        # Unlike splitlines, BytesIO splits at newlines alone.
        items = (
            map(bytes.decode, BytesIO(body))
            if self._by_line
            else iter([decode(body, fields["binary"])])
        )
        piece = Piece(last.number + 1, fields["fd"], items)
        with self._storing:
            if self.piece is last:
                self.piece = piece

    def begin_iteration(self) -> Presence:
        if (presence := self._presence()) is None:
            presence = Presence(self.session.post_later("job.leave", self.members))
            self._presence = ref(presence)
        return presence

    def reader(self) -> Any:
        """Return the thread or task of an open iteration, if there is one."""
        return getattr(self._presence(), "reader", None)

    def discard(self) -> None:
        self.session.post("job.discard", self.members)
