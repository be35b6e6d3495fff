"""The transport through libpinfold."""

from __future__ import annotations

import os
import sys
from ctypes import byref, c_uint64
from itertools import chain, starmap

from ._abi import EMPTY, OK, STALE_HANDLE, Slot, load
from ._errors import KeeperError
from ._interrupts import (
    SIGNAL_CHECK_MS,
    deferred,
    handles_signals,
    must_look_for_signals,
    start_thread,
)
from ._transport import Session
from ._wire import failure, frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._wire import Deliver, Reply

# Python can't run a signal handler while it is in the library.
_FIRST_WAIT_MS = 20


class Inbox:
    """A queue of replies."""

    def __init__(self, session: LibrarySession) -> None:
        self.session = session
        self.library = session.library
        handle = c_uint64()
        # If this fails, the handle stays zero, and each request is refused.
        self.library.pinfold_inbox_open(session.handle, byref(handle))
        self.handle = handle.value
        self._bell: tuple[int, ...] = ()

    def receive(self, slot: Slot, timeout_ms: int) -> int:
        """Fill the slot, unless an interrupted call has already, and return the status."""
        if slot.fields.json_len:
            return OK
        status: int = self.library.pinfold_receive(self.handle, timeout_ms, slot.address)
        return status

    def watch(self) -> int:
        """Return a descriptor that becomes readable when a reply comes. Not for Windows."""
        if not self._bell:
            import _socket

            # No bytecode runs while there is a socket, which an interrupt would leave unclosed.
            pair = chain.from_iterable(starmap(_socket.socketpair, [()]))  # type: ignore[attr-defined, unused-ignore]
            self._bell = tuple(map(_socket.socket.detach, pair))
        # Each time, since an interrupt may have come between.
        self.session.descriptors.update(self._bell)
        for end in self._bell:
            os.set_blocking(end, False)  # type: ignore[attr-defined, unused-ignore]
        self.library.pinfold_watch_socket(self.handle, self._bell[1])
        return self._bell[0]

    def close(self) -> None:
        if self.session.is_ours():
            # First, so that the library can't write to a descriptor that has been reused.
            self.library.pinfold_inbox_close(self.handle)
            bell, self._bell = self._bell, ()
            for descriptor in bell:
                self.session.descriptors.discard(descriptor)
                os.close(descriptor)

    def receive_despite_signals(self, slot: Slot) -> int:
        """Wait for a reply outside the library, so that signal handlers run."""
        if sys.platform != "win32":
            import select

            try:
                bell = self.watch()
            except OSError:
                pass  # With no descriptor to spare, do as on Windows.
            else:
                poller = select.poll()
                poller.register(bell, select.POLLIN)
                # The first wait is bounded too, for a signal that came just before it.
                timeout: int | None = SIGNAL_CHECK_MS
                try:
                    while (status := self.receive(slot, 0)) == EMPTY:
                        if poller.poll(timeout):
                            os.read(bell, 4096)
                        elif not must_look_for_signals():
                            timeout = None
                    return status
                finally:
                    self.library.pinfold_watch(self.handle, None, None)
        while (status := self.receive(slot, SIGNAL_CHECK_MS)) == EMPTY:
            pass
        return status


class _Exchange:
    """It borrows an inbox, so that neither threads nor signal handlers share one."""

    def __init__(self, session: LibrarySession) -> None:
        self._session = session
        self._slot = Slot(session.library)
        self._inbox: Inbox | None = None
        self._statuses: list[int] = []

    def call(self, request_id: int, op: str, members: str, body: bytes) -> Reply:
        session, slot, message = self._session, self._slot, frame(request_id, op, members)
        try:
            inbox = self._inbox = session.idle.pop()
        except IndexError:
            inbox = self._inbox = Inbox(session)
        call = inbox.handle, message, len(message), body, len(body), _FIRST_WAIT_MS, slot.address
        # No bytecode runs between the call and the append, and so no signal
        # handler does. `finish` can therefore tell whether the request was sent.
        self._statuses.extend(starmap(session.library.pinfold_call, [call]))
        status = self._statuses[0]
        if status == EMPTY:
            wait_outside = handles_signals()
            status = (
                inbox.receive_despite_signals(slot) if wait_outside else inbox.receive(slot, -1)
            )
        self.finish()
        return slot.read() if status == OK else session.refusal(request_id, op, status)

    def finish(self) -> None:
        if (inbox := self._inbox) is not None:
            if self._statuses == [EMPTY]:
                inbox.receive(self._slot, -1)
            self._inbox = None
            self._session.idle.append(inbox)


class Mailbox(Inbox):
    """An inbox for any number of requests, each with a function that takes its reply."""

    def __init__(self, session: LibrarySession) -> None:
        super().__init__(session)
        self._waiting: dict[int, Deliver] = {}
        self._slot = Slot(self.library)

    def submit(self, request_id: int, op: str, members: str, body: bytes, deliver: Deliver) -> None:
        self._waiting[request_id] = deliver
        message = frame(request_id, op, members)
        status = self.library.pinfold_send(self.handle, message, len(message), body, len(body))
        if status != OK and self._waiting.pop(request_id, None):
            deliver(self.session.refusal(request_id, op, status))

    def deliver_all(self, timeout_ms: int) -> None:
        """Hand out replies until none comes in time, or the session is closed.

        A reply stays in the slot until it is delivered, so an interrupt loses none.
        """
        while (status := self.receive(self._slot, timeout_ms)) == OK:
            self._deliver(self._slot.read())
            self._slot = Slot(self.library)
            if not (timeout_ms or self._waiting):
                return  # The bell will ring for the next.
        while status != EMPTY and self._waiting:
            request_id, deliver = self._waiting.popitem()
            deliver(self.session.refusal(request_id, "", status))

    def _deliver(self, reply: Reply) -> None:
        if deliver := self._waiting.get(reply[0]["id"]):
            deliver(reply)
            self._waiting.pop(reply[0]["id"], None)


class LibrarySession(Session):
    transport = "library"

    def __init__(self, path: str) -> None:
        super().__init__()
        self.library = load(path)
        self.handle = c_uint64()
        status = self.library.pinfold_session_open(byref(self.handle))
        if status != OK:
            raise KeeperError(f"{path} could not open a session: status {status}")
        self.idle: list[Inbox] = []
        self.descriptors: set[int] = set()
        self._mailbox = Mailbox(self)
        # Whoever takes it out is the one thread that delivers its replies.
        self._unattended = [self._mailbox]

    def refusal(self, request_id: int, op: str, status: int) -> Reply:
        if status == STALE_HANDLE:
            return self.answer_unserved(request_id, op, was_sent=True)
        return failure(request_id, "internal", f"the pinfold library failed with status {status}")

    def post_later(self, op: str, members: str) -> Callable[[], object]:
        # The library itself refuses a call from a fork, or after the close.
        message = frame(0, op, members)
        return deferred(
            self.library.pinfold_send, self._mailbox.handle, message, len(message), None, 0
        )

    def exchange(self) -> _Exchange:
        return _Exchange(self)

    def submit(self, request_id: int, op: str, members: str, body: bytes, deliver: Deliver) -> None:
        if self._unattended:
            start_thread("pinfold", self._deliver)
        self._mailbox.submit(request_id, op, members, body, deliver)

    def _deliver(self) -> None:
        try:
            mailbox = self._unattended.pop()
        except IndexError:
            return
        mailbox.deliver_all(-1)

    def close(self) -> None:
        self.ended = self.closed = True
        self.library.pinfold_session_close(self.handle)

    def forget(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.pop())
