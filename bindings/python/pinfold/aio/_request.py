"""Requests that are awaited, and finish their cleanup if they are cancelled."""

from __future__ import annotations

import asyncio
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from .. import _session
from .._blocking import UNDO, cancel, forget_handle, require_ours
from .._library import LibrarySession, Mailbox
from .._scope import ATTEMPTS, Scope, needs_new_server
from .._wire import frame, new_id

if TYPE_CHECKING:
    from .._session import Session
    from .._wire import Reply, Step


class _LoopInbox:
    """An inbox that the loop itself watches, with no thread in between.

    Only the loop's reader refers to it, so it goes when the loop is closed.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, session: LibrarySession) -> None:
        self.mailbox = Mailbox(session)
        self._loop = loop
        self._bell = self.mailbox.watch()
        loop.add_reader(self._bell, self._deliver)

    def _deliver(self) -> None:
        if not self.mailbox.session.is_ours():
            return
        try:
            with suppress(BlockingIOError):
                os.read(self._bell, 4096)
            self.mailbox.deliver_all(0)
        except (KeyboardInterrupt, SystemExit):
            # The bell won't ring again for replies that are already there.
            self._loop.call_soon(self._deliver)
            raise

    def __del__(self) -> None:
        self.mailbox.close()


# Each value keeps its loop and session alive, so their ids can't be reused while it is here.
_inboxes: WeakValueDictionary[tuple[int, int], _LoopInbox] = WeakValueDictionary()


def _loop_inbox(loop: asyncio.AbstractEventLoop, session: Session) -> _LoopInbox | None:
    """Return the loop's own inbox, or None if replies must come by the session's thread."""
    if not isinstance(session, LibrarySession) or sys.platform == "win32":
        return None
    key = id(loop), id(session)
    inbox = _inboxes.get(key)
    if inbox is None:
        # A loop may be unable to watch descriptors, and there may be none to spare.
        with suppress(NotImplementedError, OSError):
            inbox = _inboxes[key] = _LoopInbox(loop, session)
    return inbox


class Signal:
    """An event with a value, which one task can await again after being cancelled."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.reply: Reply | None = None
        self._is_set = False
        self._future: asyncio.Future[None] | None = None

    def set(self, reply: Reply | None = None) -> None:
        self.reply, self._is_set = reply, True
        if self._future is not None and not self._future.done():
            self._future.set_result(None)

    def set_from_thread(self, reply: Reply | None = None) -> None:
        with suppress(RuntimeError):  # The loop is closed, so nobody waits.
            self.loop.call_soon_threadsafe(self.set, reply)

    async def wait(self) -> None:
        if not self._is_set:
            self._future = self.loop.create_future()
            await self._future

    async def wait_despite_cancels(self) -> None:
        while not self._is_set:
            with suppress(asyncio.CancelledError):
                await self.wait()


async def request(
    session: Session, op: str, members: str = "", body: bytes = b"", before_wait: Step | None = None
) -> Reply:
    """`before_wait` is called unless the reply comes at once."""
    require_ours(session)
    request_id = new_id()
    message = frame(request_id, op, members)
    answer = Signal()
    inbox = _loop_inbox(answer.loop, session)
    try:
        if inbox is None:
            session.submit(request_id, op, message, body, answer.set_from_thread)
        else:
            inbox.mailbox.submit(request_id, op, message, body, answer.set)
            if before_wait:
                inbox.mailbox.deliver_all(0)
        if before_wait and answer.reply is None:
            before_wait()
        elif before_wait:
            await asyncio.sleep(0)  # Or a loop of writes would starve the other tasks.
        await answer.wait()
    except asyncio.CancelledError:
        cancel(session, request_id, op)
        if op != "job.next":  # It leaves nothing to clean up, and its piece can be asked for again.
            await answer.wait_despite_cancels()
        if op in UNDO:
            await undo(session, request_id, op)
        raise
    except BaseException:
        # The task is being destroyed, or the loop is stopping, so there is no way to wait.
        cancel(session, request_id, op, will_undo=False)
        raise
    assert answer.reply is not None
    return answer.reply


async def undo(session: Session, request_id: int, op: str) -> None:
    opposite, key = UNDO[op]
    try:
        await request(session, opposite, f',"{key}":{request_id}')
    finally:
        forget_handle(session, request_id, op)


async def request_in(
    scope: Scope, op: str, members: str = "", data: bytes = b""
) -> tuple[Session, Reply]:
    """As `Scope.request`."""
    session, attempts = _session.current(), ATTEMPTS
    while True:
        reply = await request(session, op, *scope.address(session, members, data))
        attempts -= 1
        if not (attempts and needs_new_server(reply)):
            return session, reply
        session = _session.replace(session)
