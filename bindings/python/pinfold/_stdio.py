"""The transport through `pinfold serve`.

One thread writes and another reads, so that neither an exception from a signal
handler nor a finalizer can tear a frame, and no event loop waits for a large one.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from itertools import starmap
from queue import Empty, SimpleQueue
from threading import get_native_id
from time import monotonic

from ._errors import KeeperError
from ._inherited import thread_state
from ._interrupts import Latch, deferred, start_thread
from ._server import Server
from ._transport import Session
from ._wire import dump_cwd, failure, frame, new_id, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeAlias

    from ._wire import Deliver, Reply

    # The id, op, JSON, body and receiver of a request.
    Request: TypeAlias = tuple[int, str, bytes, bytes, Deliver | None]

_PROTOCOL = 1
_HELLO_SECONDS = 20

# Orders for the writer, which alone decides when the session has ended.
_CLOSE, _CLOSE_IF_UNUSED, _SERVER_GONE = "close", "close if unused", "server gone"
# The requests that make a handle which ends with the server, and those that free one.
_OPENERS = ("start", "job.open", "shell.open", "plugin.load")
_CLOSERS = {"job.drop": "job", "runner.close": "runner", "plugin.close": "plugin"}


class _Exchange:
    def __init__(self, session: StdioSession) -> None:
        self._session = session
        self._reply = Latch()
        self._sent: list[None] = []

    def call(self, request_id: int, op: str, members: str, body: bytes) -> Reply:
        request = request_id, op, frame(request_id, op, members), body, self._reply.set
        # No bytecode runs between the put and the append, and so no signal
        # handler does. `finish` can therefore tell whether the request was sent.
        self._sent.extend(starmap(self._session.outbox.put, [(request,)]))
        self.finish()
        reply: Reply = self._reply.value
        return reply

    def finish(self) -> None:
        if self._sent:
            self._session.refuse_if_ended()
            self._reply.wait()


class StdioSession(Session):
    transport = "stdio"

    def __init__(self, executable: str, *, quiet: bool) -> None:
        super().__init__()
        self.outbox: SimpleQueue[Request | str] = SimpleQueue()
        self._waiting: dict[int, tuple[str, bytes, Deliver]] = {}
        # What a retired server stays for: open handles, and jobs that may have a process.
        self._handles: set[int] = set()
        self._jobs: set[int] = set()
        self._retired = False
        self._thread_state = thread_state()
        self._reaped = Latch()
        self._server = Server(executable, quiet=quiet)
        try:
            self._start_threads()
            answer = Latch()
            self.submit(new_id(), "hello", "", b"", answer.set)
            hello = (
                answer.value[0].get("ok", {}) if answer.wait(monotonic() + _HELLO_SECONDS) else {}
            )
            if hello.get("protocol") != _PROTOCOL:
                raise KeeperError(f"`{executable} serve` did not answer in protocol {_PROTOCOL}")
            self.lost_result = hello["lost_result"]
        except BaseException:
            self._server.end_requests()
            raise

    def _start_threads(self) -> None:
        try:
            start_thread("pinfold-writer", self._write)
            start_thread("pinfold-reader", self._read)
        except RuntimeError:  # The process limit.
            self.outbox.put(_SERVER_GONE)
            self._server.reap()
            raise

    def takes_work(self) -> bool:
        if not self.is_reachable() or thread_state() != self._thread_state:
            return False
        if sys.platform == "linux":
            try:
                os.readlink(f"/proc/{self._server.pid}/ns/pid")
            except OSError as error:
                # A refusal is the only sign that this thread has entered a Landlock domain.
                return not isinstance(error, PermissionError)
        return True

    def describe_thread(self) -> str:
        return dump_cwd() + (f',"thread":{get_native_id()}' if sys.platform == "linux" else "")

    def post_later(self, op: str, members: str) -> Callable[[], object]:
        return deferred(self.outbox.put, (0, op, frame(0, op, members), b"", None))

    def exchange(self) -> _Exchange:
        return _Exchange(self)

    def submit(self, request_id: int, op: str, members: str, body: bytes, deliver: Deliver) -> None:
        self.outbox.put((request_id, op, frame(request_id, op, members), body, deliver))
        self.refuse_if_ended()

    def refuse_if_ended(self) -> None:
        # The writer sets `ended` and then comes here, and a sender puts and
        # then comes here, so one of the two sees each request.
        with suppress(Empty):
            while self.ended:
                if not isinstance(request := self.outbox.get_nowait(), str):
                    self._refuse(request)

    def retire(self) -> None:
        self._retired = True
        self.outbox.put(_CLOSE_IF_UNUSED)

    def close(self) -> None:
        self.closed = True
        self.outbox.put(_CLOSE)
        self._reaped.wait()

    def forget(self) -> None:
        self._server.forget()

    def _read(self) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    self._route(self._server.read())
        finally:
            self.outbox.put(_SERVER_GONE)

    def _route(self, reply: Reply) -> None:
        request_id, fields = reply[0]["id"], reply[0].get("ok")
        if request_id not in self._waiting:
            return
        op, message, deliver = self._waiting[request_id]
        # Noted before it stops waiting, so that the writer never finds it in neither.
        if fields is not None:
            if op in _OPENERS:
                self._handles.add(request_id)
            if op == "start" or (op == "run" and fields["cleanup"] == "kept"):
                self._jobs.add(request_id)
            elif op in ("job.wait", "job.stop") and fields["cleanup"] != "kept":
                self._jobs.discard(parse(message.decode())["job"])
        del self._waiting[request_id]
        deliver(reply)
        if self._retired:
            self.retire()

    def _write(self) -> None:
        accepting = True
        while (request := self.outbox.get()) != _SERVER_GONE:
            if not isinstance(request, str) and not (accepting and self._send(request)):
                self._refuse(request)
            is_unused = self._retired and not (self._waiting or self._handles or self._jobs)
            if accepting and (request == _CLOSE or is_unused):
                accepting = False
                self._server.end_requests()
            del request  # Its body may be large.
        self.ended = True
        while self._waiting:
            request_id, (op, _, deliver) = self._waiting.popitem()
            deliver(self.answer_unserved(request_id, op, was_sent=True))
        self.refuse_if_ended()
        self._server.reap()
        self._reaped.set()

    def _send(self, request: Request) -> bool:
        request_id, op, message, body, deliver = request
        if op in _CLOSERS:
            self._handles.discard(parse(message.decode())[_CLOSERS[op]])
        if deliver is not None:
            if max(len(message), len(body)) >> 32:  # No frame can tell the server of this.
                deliver(failure(request_id, "invalid", "the input is over the size limit of 1 GiB"))
                return True
            self._waiting[request_id] = op, message, deliver
        try:
            self._server.write(message, body)
        except OSError:
            return self._waiting.pop(request_id, None) is None
        return True

    def _refuse(self, request: Request) -> None:
        request_id, op, _, _, deliver = request
        if deliver is not None:
            deliver(self.answer_unserved(request_id, op, was_sent=False))
