"""Requests that are awaited, and finish their cleanup if they are cancelled."""

from __future__ import annotations

import asyncio
import os
import sys
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from .._blocking import CLEANUPS, UNCANCELABLE, UNDO
from .._interrupts import handles_signals
from .._library import LibrarySession, Mailbox
from .._scope import ATTEMPTS, Scope
from .._wire import error_kind, new_id

if TYPE_CHECKING:
    from .._transport import Session
    from .._wire import Deliver, Reply

# A cancel waits for these, which have processes to end, or could take the next call's text.
_OUTLASTS_CANCEL = frozenset(
    (*UNCANCELABLE, *UNDO, "run", "shell.call", "plugin.call", "job.progress")
)
_EXIT_SECONDS = 3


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


async def _despite_cancels(answer: asyncio.Future[Reply]) -> None:
    # anyio cancels again on every turn of the loop, which would spin, unless it is told to stop.
    anyio = sys.modules.get("anyio")
    with anyio.CancelScope(shield=True) if anyio else nullcontext():
        while not answer.done():
            with suppress(asyncio.CancelledError):
                await asyncio.shield(answer)


async def request(
    session: Session, op: str, members: str = "", body: bytes = b"", keep: Deliver | None = None
) -> Reply:
    """`keep` gets the reply even if it comes after a cancel."""
    session.require_ours()
    loop, request_id = asyncio.get_running_loop(), new_id()
    # A cancel ends `wake`, and leaves `answer` to wait for.
    wake: asyncio.Future[None] = loop.create_future()
    answer: asyncio.Future[Reply] = loop.create_future()

    def deliver(reply: Reply) -> None:
        if keep is not None:
            keep(reply)
        if not answer.done():
            answer.set_result(reply)
        if not wake.done():
            wake.set_result(None)

    def deliver_from_thread(reply: Reply) -> None:
        with suppress(RuntimeError):  # The loop is closed, so nobody waits.
            loop.call_soon_threadsafe(deliver, reply)

    inbox = _loop_inbox(loop, session)
    try:
        if inbox is None:
            session.submit(request_id, op, members, body, deliver_from_thread)
        else:
            inbox.mailbox.submit(request_id, op, members, body, deliver)
        await wake
    except asyncio.CancelledError:
        if op not in UNCANCELABLE:
            session.post("cancel", f',"target":{request_id}')
        if op in _OUTLASTS_CANCEL:
            await _despite_cancels(answer)
            await undo(session, op, request_id)
        raise
    except BaseException:
        # The task is being destroyed, or the loop is stopping, so there is no way to wait.
        if op not in CLEANUPS:
            session.post("cancel", f',"target":{request_id}')
        raise
    if session.closed and op not in CLEANUPS and not handles_signals():
        # A task on a daemon thread sleeps through the host's exit, and so prints no traceback.
        # It goes on in the end, in case an exit handler waits for it.
        await asyncio.sleep(_EXIT_SECONDS)
    return answer.result()


async def undo(session: Session, op: str, request_id: int) -> None:
    """Take back the handle that a request made. The caller has an exception to raise already."""
    key, *opposites = UNDO.get(op, ("",))
    for opposite in opposites:
        with suppress(asyncio.CancelledError):
            await request(session, opposite, f',"{key}":{request_id}')


async def request_in(
    scope: Scope, op: str, members: str = "", data: bytes = b""
) -> tuple[Session, Reply]:
    """As `Scope.request`."""
    session, attempts = scope.session(), ATTEMPTS
    while True:
        reply = await request(session, op, *scope.address(session, members, data))
        if not (attempts and error_kind(reply) == "host_changed"):
            return session, reply
        session, attempts = scope.session(session), attempts - 1
