"""Requests that block their thread, and finish their cleanup if it is interrupted."""

from __future__ import annotations

from ._errors import ClosedError
from ._latch import handles_signals
from ._wire import frame, new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._session import Session
    from ._wire import Reply, Step

    Sent = list[tuple[Session, int]]

_CO_COROUTINE = 0x80
# These are the cleanup, so an interruption waits for them and doesn't cancel them.
UNCANCELABLE = frozenset(("job.stop", "runner.close", "plugin.close"))
# What takes back a request that was done before its cancel arrived, and the handle's key.
UNDO = {
    "start": ("job.stop", "job"),
    "runner.open": ("runner.close", "runner"),
    "plugin.load": ("plugin.close", "plugin"),
}


def require_ours(session: Session) -> None:
    if not session.is_ours():
        raise ClosedError(f"this belongs to process {session.pid}, which this one was forked from")


def refuse_coroutine_function(callback: object) -> None:
    """Nothing would await it, so all that it is given would be lost."""
    if getattr(getattr(callback, "__code__", None), "co_flags", 0) & _CO_COROUTINE:
        raise TypeError(f"{callback!r} is a coroutine function: use pinfold.aio")


def cancel(session: Session, request_id: int, op: str, *, will_undo: bool = True) -> None:
    # A cancel would take a start's handle, and with it the only way to wait for the job's end.
    if op not in UNCANCELABLE and not (op == "start" and will_undo):
        session.post(frame(None, "cancel", f',"target":{request_id}'))


def request(
    session: Session,
    op: str,
    members: str = "",
    body: bytes = b"",
    sent: Sent | None = None,
    before_wait: Step | None = None,
) -> Reply:
    """`sent` learns the id first, so that the caller can undo it wherever it is interrupted.

    `before_wait` is called unless the reply comes at once.
    """
    require_ours(session)
    request_id = new_id()
    if sent is not None:
        sent.append((session, request_id))
    message = frame(request_id, op, members)
    exchange = session.exchange()
    try:
        reply = exchange.call(request_id, op, message, body, before_wait)
    except BaseException:

        def wind_down() -> None:
            if session.is_ours():
                cancel(session, request_id, op)
                exchange.finish()
                if op in UNDO:
                    undo(session, request_id, op)

        despite_interrupts(wind_down)
        exchange.release()
        raise
    exchange.release()
    if session.closed and not handles_signals():
        # A daemon thread that is caught by the host's exit ends without a traceback.
        raise SystemExit
    return reply


def undo(session: Session, request_id: int, op: str) -> None:
    opposite, key = UNDO[op]
    request(session, opposite, f',"{key}":{request_id}')
    forget_handle(session, request_id, op)


def forget_handle(session: Session, request_id: int, op: str) -> None:
    """Free what is left of a request that has been undone."""
    if op == "start":
        session.post(frame(None, "job.drop", f',"job":{request_id}'))
    session.let_go(request_id)


def despite_interrupts(step: Step) -> None:
    """Repeat a step until no signal handler cuts it short. The step itself must not raise.

    The caller has an exception to raise already, so these are dropped.
    """
    while True:
        try:
            step()
        except (MemoryError, RecursionError):
            raise
        except BaseException:
            if not handles_signals():
                raise
        else:
            return
