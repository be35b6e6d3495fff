"""What the two transports have in common."""

from __future__ import annotations

import os

from ._errors import ClosedError
from ._limits import tight_limits
from ._wire import failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from ._wire import Deliver, Fields, Reply

    class Exchange(Protocol):
        """One blocking request. A signal handler may raise at any step of it."""

        def call(self, request_id: int, op: str, members: str, body: bytes) -> Reply: ...

        def finish(self) -> None:
            """Wait for the reply, if the call sent the request. It may be repeated."""


class Session:
    """A session of the protocol."""

    transport: str

    def __init__(self) -> None:
        self.pid = os.getpid()
        #: Whether it answers no more, and whether Python's exit is the cause.
        self.ended = self.closed = False
        self.lost_result: Fields = {}

    def is_ours(self) -> bool:
        """Say whether this is the process that opened the session, and not a fork of it."""
        return self.pid == os.getpid()

    def is_reachable(self) -> bool:
        return not self.ended and self.pid == os.getpid()

    def takes_work(self) -> bool:
        return self.is_reachable()

    def require_ours(self) -> None:
        if self.pid != os.getpid():
            raise ClosedError(f"this belongs to process {self.pid}, which this one was forked from")

    def answer_unserved(self, request_id: int, op: str, *, was_sent: bool) -> Reply:
        """Reply in place of a library that has shut down, or a server that has died."""
        if self.closed:
            return failure(request_id, "closed", "pinfold has shut down, because Python is exiting")
        limits = tight_limits()
        ending = f"`pinfold serve` has ended, and its jobs with it{limits and '; '}{limits}"
        lost = {**self.lost_result, "notes": [ending]} if limits else dict(self.lost_result)
        answer: Fields
        match op:
            # Only a command that the server never got may be sent to another.
            case "run" | "start" | "capabilities" | "plugin.load" if not was_sent:
                return failure(request_id, "host_changed", ending)
            case "run" | "job.wait" | "job.stop":
                answer = lost
            case "job.next" | "job.read":
                answer = {"done": True}
            case "job.progress":
                answer = {"text": "", "state": "ended", "result": lost}
            case "job.processes" | "runner.jobs":
                answer = {"processes": [], "jobs": []}
            case _:
                return failure(request_id, "closed", ending)
        return {"id": request_id, "ok": answer}, b""

    def describe_thread(self) -> str:
        """Return the members of `host` that the other side can't see for itself."""
        return ""

    def post(self, op: str, members: str) -> None:
        """Send a request that has no reply. In a fork, this does nothing."""
        self.post_later(op, members)()

    def post_later(self, op: str, members: str) -> Callable[[], object]:
        """Prepare a `post` for a Finalizer."""
        raise NotImplementedError

    def exchange(self) -> Exchange:
        raise NotImplementedError

    def submit(self, request_id: int, op: str, members: str, body: bytes, deliver: Deliver) -> None:
        """Send a request. A thread of the session calls `deliver`, which must be quick."""
        raise NotImplementedError

    def retire(self) -> None:
        """End as soon as nothing depends on the session."""

    def close(self) -> None:
        """End every job, at Python's exit."""
        raise NotImplementedError

    def forget(self) -> None:
        """Close a forked child's copies of the descriptors."""
        raise NotImplementedError
