"""The transport through libpinfold, as cabi/pinfold.h describes it."""

from __future__ import annotations

import ctypes
import os
import sys
from _thread import RLock
from ctypes import c_char, c_char_p, c_int32, c_size_t, c_ssize_t, c_uint64, c_void_p
from itertools import chain, starmap

from ._errors import KeeperError
from ._latch import SIGNAL_CHECK_MS, handles_signals, must_look_for_signals
from ._wire import failure, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._wire import Deliver, Reply, Step

_ABI_VERSION = 1
_OK, _EMPTY, _STALE_HANDLE = 0, 1, -1

# Python can't run a signal handler while it is in the library.
_FIRST_WAIT_MS = 20
# A longer body is read where it lies, and not copied first.
_COPIED_BODY_BYTES = 32 * 1024


class _Slot(ctypes.Structure):
    _fields_ = (
        ("json", c_char_p),
        ("json_len", c_size_t),
        ("body", ctypes.POINTER(c_char)),
        ("body_len", c_size_t),
    )


class _Block(ctypes.Array[c_char]):
    """A reply's body, which is freed with the last view of it.

    ctypes makes and keeps a class for each length, so one length serves for all.
    """

    _type_ = c_char
    _length_ = sys.maxsize
    owner: tuple[LibrarySession, _Slot] | None = None

    def __del__(self) -> None:
        if self.owner is not None:
            session, slot = self.owner
            if session.is_ours():
                session.library.pinfold_free(session.address_of(slot))


def _open_keeping_sigpipe(path: str) -> ctypes.CDLL:
    """Load the library on macOS, where it starts too late to see the host's SIGPIPE."""
    # Unlike signal.signal, these work on any thread.
    python, sigpipe = ctypes.PyDLL(None), 13
    python.PyOS_getsig.restype = c_void_p
    handler = c_void_p(python.PyOS_getsig(sigpipe))
    library = ctypes.CDLL(path)
    library.pinfold_abi_version()  # Waits for the library's start-up.
    python.PyOS_setsig(sigpipe, handler)
    return library


def _load(path: str) -> ctypes.CDLL:
    request = (c_uint64, c_char_p, c_size_t, c_char_p, c_size_t)
    try:
        library = _open_keeping_sigpipe(path) if sys.platform == "darwin" else ctypes.CDLL(path)
        version = library.pinfold_abi_version()
    except (OSError, AttributeError) as error:
        raise KeeperError(f"cannot load {path}: {error}") from None
    if version != _ABI_VERSION:
        raise KeeperError(f"{path} has ABI version {version}, and this package {_ABI_VERSION}")
    library.pinfold_session_open.argtypes = (c_void_p,)
    library.pinfold_session_close.argtypes = (c_uint64,)
    library.pinfold_inbox_open.argtypes = (c_uint64, c_void_p)
    library.pinfold_inbox_close.argtypes = (c_uint64,)
    library.pinfold_watch.argtypes = (c_uint64, c_void_p, c_void_p)
    library.pinfold_watch_socket.argtypes = (c_uint64, c_ssize_t)
    library.pinfold_send.argtypes = request
    library.pinfold_receive.argtypes = (c_uint64, c_int32, c_void_p)
    library.pinfold_call.argtypes = (*request, c_int32, c_void_p)
    library.pinfold_free.argtypes = (c_void_p,)
    library.pinfold_free.restype = None
    return library


def _refusal(request_id: int, status: int) -> Reply:
    if status == _STALE_HANDLE:
        return failure(request_id, "closed", "pinfold has shut down, because Python is exiting")
    return failure(request_id, "internal", f"the pinfold library failed with status {status}")


class Inbox:
    """A queue of replies.

    A signal handler may raise between any two steps here. So a reply stays in
    the slot until it has been stored, and every step can be taken again.
    """

    def __init__(self, session: LibrarySession) -> None:
        self.session = session
        self._library = session.library
        handle = c_uint64()
        # If this fails, the handle stays zero, and each request is refused.
        self._library.pinfold_inbox_open(session.handle, ctypes.byref(handle))
        self._handle = handle.value
        self._slot = _Slot()
        self._slot_address = ctypes.byref(self._slot)
        self._bell: tuple[int, ...] = ()
        self._reply: Reply | None = None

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
        self._library.pinfold_watch_socket(self._handle, self._bell[1])
        return self._bell[0]

    def close(self) -> None:
        if self.session.is_ours():
            # First, so that the library can't write to a descriptor that has been reused.
            self._library.pinfold_inbox_close(self._handle)
            bell, self._bell = self._bell, ()
            for descriptor in bell:
                self.session.descriptors.discard(descriptor)
                os.close(descriptor)

    def _receive(self, timeout_ms: int) -> int:
        """Put the next reply in `_reply`, unless one is there, and return the status."""
        slot = self._slot
        if self._reply is None:
            if not slot.json_len:
                status: int = self._library.pinfold_receive(
                    self._handle, timeout_ms, self._slot_address
                )
                if status != _OK:
                    return status
            message = parse(slot.json.decode())
            if slot.body_len > _COPIED_BODY_BYTES:
                block = _Block.from_address(ctypes.addressof(slot.body.contents))
                owner = self.session, _Slot.from_buffer_copy(slot)
                self._reply = message, memoryview(block).cast("B")[: slot.body_len]
                slot.json, slot.json_len, block.owner = None, 0, owner
                return _OK
            self._reply = message, slot.body[: slot.body_len]
        if slot.json_len and isinstance(self._reply[1], bytes):
            self._library.pinfold_free(self._slot_address)
        slot.json, slot.json_len = None, 0
        return _OK


class Exchange(Inbox):
    """An inbox for one blocking request at a time."""

    def __init__(self, session: LibrarySession) -> None:
        super().__init__(session)
        self._statuses: list[int] = []

    def call(
        self, request_id: int, op: str, message: bytes, body: bytes, before_wait: Step | None
    ) -> Reply:
        wait_ms = 0 if before_wait else _FIRST_WAIT_MS
        call = self._handle, message, len(message), body, len(body), wait_ms
        # No bytecode runs between the call and the append, and so no signal
        # handler does. `finish` can therefore tell whether the request was sent.
        self._statuses.extend(starmap(self._library.pinfold_call, [(*call, self._slot_address)]))
        status = self._statuses[0]
        if status == _EMPTY and before_wait:
            before_wait()
            status = self._receive(_FIRST_WAIT_MS)
        if status == _OK:
            self._receive(0)
        elif status == _EMPTY:
            status = self._wait_for_reply_or_signal() if handles_signals() else self._receive(-1)
        return self._reply or _refusal(request_id, status)

    def finish(self) -> None:
        """Wait for the reply to an interrupted call."""
        if self._statuses and self._statuses[0] in (_OK, _EMPTY):
            self._receive(-1)

    def release(self) -> None:
        self._statuses.clear()
        self._reply = None
        self.session.idle.append(self)

    def _wait_for_reply_or_signal(self) -> int:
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
                    while (status := self._receive(0)) == _EMPTY:
                        if poller.poll(timeout):
                            os.read(bell, 4096)
                        elif not must_look_for_signals():
                            timeout = None
                    return status
                finally:
                    if self.session.is_ours():
                        self._library.pinfold_watch(self._handle, None, None)
        while (status := self._receive(SIGNAL_CHECK_MS)) == _EMPTY:
            pass
        return status


class Mailbox(Inbox):
    """An inbox for any number of requests, each with a function that takes its reply."""

    def __init__(self, session: LibrarySession) -> None:
        super().__init__(session)
        self._waiting: dict[int, Deliver] = {}

    def send(self, message: bytes, body: bytes = b"") -> int:
        status: int = self._library.pinfold_send(
            self._handle, message, len(message), body, len(body)
        )
        return status

    def submit(
        self, request_id: int, op: str, message: bytes, body: bytes, deliver: Deliver
    ) -> None:
        self._waiting[request_id] = deliver
        status = self.send(message, body)
        if status != _OK:
            self._waiting.pop(request_id, None)
            deliver(_refusal(request_id, status))

    def deliver_all(self, timeout_ms: int) -> None:
        """Hand out replies until none comes in time, or the session is closed."""
        while (status := self._deliver_next(timeout_ms)) == _OK:
            if not (timeout_ms or self._waiting):
                return  # The bell will ring for the next.
        while status != _EMPTY and self._waiting:
            request_id, deliver = self._waiting.popitem()
            deliver(_refusal(request_id, status))

    def _deliver_next(self, timeout_ms: int) -> int:
        status = self._receive(timeout_ms)
        if self._reply is not None:
            request_id = self._reply[0]["id"]
            if request_id in self._waiting:
                self._waiting[request_id](self._reply)
                del self._waiting[request_id]
            self._reply = None
        return status


class LibrarySession:
    transport = "library"
    # Bound here, because finalizers may run after a module's globals are gone.
    address_of = staticmethod(ctypes.byref)
    _getpid = staticmethod(os.getpid)

    def __init__(self, path: str) -> None:
        self.library = _load(path)
        self.pid = os.getpid()
        self.ended = False
        self.closed = False
        self.handle = c_uint64()
        status = self.library.pinfold_session_open(ctypes.byref(self.handle))
        if status != _OK:
            raise KeeperError(f"{path} could not open a session: status {status}")
        # A caller borrows one for each request, so threads never share one,
        # and neither do a signal handler and the call that it interrupts.
        self.idle: list[Exchange] = []
        self.descriptors: set[int] = set()
        self._mailbox = Mailbox(self)
        self._courier_lock = RLock()
        self._has_courier = False

    def is_ours(self) -> bool:
        """Say whether this is the process that opened the session, and not a fork of it."""
        return self.pid == self._getpid()

    def takes_work(self) -> bool:
        return self.pid == self._getpid() and not self.ended

    def describe_host(self, env: str) -> str:
        return f',"host":{{{env}}}'

    def exchange(self) -> Exchange:
        try:
            return self.idle.pop()
        except IndexError:
            return Exchange(self)

    def post(self, message: bytes) -> None:
        """Send a request that has no reply. A finalizer may call this, in any thread."""
        if self.takes_work():
            self._mailbox.send(message)

    def submit(
        self, request_id: int, op: str, message: bytes, body: bytes, deliver: Deliver
    ) -> None:
        """Send a request. The session's one thread calls `deliver`, which must be quick."""
        if not self._has_courier:
            from threading import Thread

            with self._courier_lock:
                if not self._has_courier:
                    courier = Thread(
                        target=self._mailbox.deliver_all, args=(-1,), name="pinfold", daemon=True
                    )
                    self._has_courier = True
                    try:
                        courier.start()
                    except RuntimeError:
                        self._has_courier = False
                        raise
        self._mailbox.submit(request_id, op, message, body, deliver)

    def retire(self) -> None:
        """Do nothing: the library follows changes in its host, so only its close replaces it."""

    def let_go(self, handle: int) -> None:
        """Do nothing: the session lasts until exit, whatever it holds."""

    def close(self) -> None:
        self.ended = self.closed = True
        self.library.pinfold_session_close(self.handle)

    def forget(self) -> None:
        """Close a forked child's copies of the descriptors."""
        while self.descriptors:
            os.close(self.descriptors.pop())
