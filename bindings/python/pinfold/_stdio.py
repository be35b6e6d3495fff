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
from threading import Event, Thread, get_native_id

from ._errors import KeeperError
from ._latch import Latch
from ._server import Server
from ._wire import dump_os_text, failure, frame, new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    from ._wire import Deliver, Fields, Reply, Step

    # The id, op, JSON, body and receiver of a request.
    Request: TypeAlias = tuple[int, str, bytes, bytes, Deliver | None]

_PROTOCOL = 1
_HELLO_SECONDS = 20

# Orders for the writer, which alone decides when the session has ended.
_CLOSE, _CLOSE_IF_UNUSED, _SERVER_GONE = "close", "close if unused", "server gone"


class Exchange:
    """One blocking request."""

    def __init__(self, session: StdioSession) -> None:
        self._session = session
        self._reply = Latch()
        self._sent: list[None] = []

    def call(
        self, request_id: int, op: str, message: bytes, body: bytes, before_wait: Step | None
    ) -> Reply:
        if before_wait:
            before_wait()
        request = request_id, op, message, body, self._reply.set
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

    def release(self) -> None:
        """Do nothing: it holds nothing to use again."""


class StdioSession:
    transport = "stdio"
    # Bound here, because finalizers may run after a module's globals are gone.
    _getpid = staticmethod(os.getpid)

    def __init__(self, executable: str) -> None:
        self.pid = os.getpid()
        self.ended = False
        self.closed = False
        self.outbox: SimpleQueue[Request | str] = SimpleQueue()
        self._waiting: dict[int, tuple[str, Deliver]] = {}
        # The jobs and plugins that would end with the server.
        self._held: set[int] = set()
        self._retired = False
        self._lost_result: Fields = {}
        self._server = Server(executable)
        self._reaped = Latch()
        try:
            Thread(target=self._read, name="pinfold-reader", daemon=True).start()
            Thread(target=self._write, name="pinfold-writer", daemon=True).start()
            self._greet(executable)
        except BaseException:
            self._server.end_requests()
            raise

    def _greet(self, executable: str) -> None:
        hello: Fields = {}
        answered = Event()

        def take(reply: Reply) -> None:
            hello.update(reply[0].get("ok", {}))
            answered.set()

        request_id = new_id()
        self.submit(request_id, "hello", frame(request_id, "hello", ""), b"", take)
        answered.wait(_HELLO_SECONDS)
        if hello.get("protocol") != _PROTOCOL:
            raise KeeperError(f"`{executable} serve` did not answer in protocol {_PROTOCOL}")
        self._lost_result = hello["lost_result"]

    def is_ours(self) -> bool:
        """Say whether this is the process that opened the session, and not a fork of it."""
        return self.pid == self._getpid()

    def takes_work(self) -> bool:
        if self.ended or not self.is_ours():
            return False
        if sys.platform == "linux":
            try:
                os.readlink(f"/proc/{self._server.pid}/ns/pid")
            except OSError as error:
                # A refusal is the only sign that this thread has entered a Landlock domain.
                return not isinstance(error, PermissionError)
        return True

    def describe_host(self, env: str) -> str:
        thread = f',"thread":{get_native_id()}' if sys.platform == "linux" else ""
        try:
            cwd = os.getcwd()
        except FileNotFoundError:
            if sys.platform != "linux":
                raise
            cwd = f"/proc/{self.pid}/cwd"  # A directory that has been removed has no other name.
        return f',"host":{{{env},"cwd":{dump_os_text(cwd, "cwd")}{thread}}}'

    def exchange(self) -> Exchange:
        return Exchange(self)

    def post(self, message: bytes) -> None:
        """Send a request that has no reply. A finalizer may call this, in any thread."""
        if self.is_ours() and not self.ended:
            self.outbox.put((0, "", message, b"", None))

    def submit(
        self, request_id: int, op: str, message: bytes, body: bytes, deliver: Deliver
    ) -> None:
        """Send a request. One of the session's threads calls `deliver`, which must be quick."""
        self.outbox.put((request_id, op, message, body, deliver))
        self.refuse_if_ended()

    def refuse_if_ended(self) -> None:
        # The writer sets `ended` and then comes here, and a sender puts and
        # then comes here, so one of the two sees each request.
        with suppress(Empty):
            while self.ended:
                request = self.outbox.get_nowait()
                if not isinstance(request, str):
                    self._refuse(request)

    def retire(self) -> None:
        """Close the server as soon as nothing depends on it."""
        self._retired = True
        self.outbox.put(_CLOSE_IF_UNUSED)

    def let_go(self, handle: int) -> None:
        """Note that a job or plugin is gone. A finalizer may call this."""
        self._held.discard(handle)
        if self._retired and not self.ended:
            self.retire()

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
        op, deliver = self._waiting[request_id]
        # Held before it stops waiting, so that the writer never finds it in neither.
        if fields is not None and (op in ("start", "plugin.load") or _keeps(op, fields)):
            self._held.add(request_id)
        del self._waiting[request_id]
        deliver(reply)
        if self._retired:
            self.retire()

    def _write(self) -> None:
        accepting = True
        while (request := self.outbox.get()) != _SERVER_GONE:
            if isinstance(request, str):
                if request == _CLOSE or not (self._waiting or self._held):
                    accepting = False
                    self._server.end_requests()
            elif not (accepting and self._send(request)):
                self._refuse(request)
            del request  # Its body may be large.
        self.ended = True
        while self._waiting:
            request_id, (op, deliver) = self._waiting.popitem()
            deliver(self._answer_for_server(request_id, op))
        self.refuse_if_ended()
        self._server.reap()
        self._reaped.set()

    def _send(self, request: Request) -> bool:
        request_id, op, message, body, deliver = request
        if deliver is not None:
            if max(len(message), len(body)) >> 32:  # No frame can tell the server of this.
                deliver(failure(request_id, "invalid", "the input is over the size limit of 1 GiB"))
                return True
            self._waiting[request_id] = op, deliver
        try:
            self._server.write(message, body)
        except OSError:
            return self._waiting.pop(request_id, None) is None
        return True

    def _refuse(self, request: Request) -> None:
        """Answer a request that the server never got. Only such a command may be sent again."""
        request_id, op, _, _, deliver = request
        if deliver is None:
            return
        if op in ("run", "start", "capabilities", "plugin.load") and not self.closed:
            deliver(failure(request_id, "host_changed", "`pinfold serve` keeps ending"))
        else:
            deliver(self._answer_for_server(request_id, op))

    def _answer_for_server(self, request_id: int, op: str) -> Reply:
        if self.closed:
            return failure(request_id, "closed", "pinfold has shut down, because Python is exiting")
        if op in ("run", "job.wait", "job.stop"):
            return {"id": request_id, "ok": dict(self._lost_result)}, b""
        if op in ("job.next", "job.read"):
            return {"id": request_id, "ok": {"done": True}}, b""
        return failure(request_id, "closed", "`pinfold serve` has ended, and its jobs with it")


def _keeps(op: str, result: Fields) -> bool:
    return op == "run" and result["cleanup"] == "kept"
