"""Requests that block their thread, and finish their cleanup if it is interrupted."""

from __future__ import annotations

from ._interrupts import despite_interrupts, handles_signals
from ._wire import new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._transport import Session
    from ._wire import Reply

_CO_COROUTINE = 0x80
CLEANUPS = frozenset(("job.stop", "runner.close", "plugin.close"))
# A cancel would take a start's handle, and with it the only way to wait for the job's end.
UNCANCELABLE = CLEANUPS | {"start"}
# What takes back a request that makes a handle, if the caller never gets that handle.
UNDO = {
    "start": ("job", "job.stop", "job.drop"),
    "job.open": ("job", "job.drop"),
    "runner.open": ("runner", "runner.close"),
    "shell.open": ("runner", "runner.close"),
    "plugin.load": ("plugin", "plugin.close"),
}


def request(
    session: Session,
    op: str,
    members: str = "",
    body: bytes = b"",
    use: Callable[[Reply], Any] | None = None,
) -> Any:
    """Return the reply, or what `use` makes of it. Any exception, also in `use`, undoes it."""
    session.require_ours()
    request_id, exchange = new_id(), session.exchange()
    try:
        reply = exchange.call(request_id, op, members, body)
        if session.closed and not handles_signals():
            # A daemon thread that is caught by the host's exit ends without a traceback.
            raise SystemExit
        return reply if use is None else use(reply)
    except BaseException:

        def wind_down() -> None:
            if session.is_ours():
                if op not in UNCANCELABLE:
                    session.post("cancel", f',"target":{request_id}')
                exchange.finish()
                key, *opposites = UNDO.get(op, ("",))
                for opposite in opposites:
                    request(session, opposite, f',"{key}":{request_id}')

        despite_interrupts(wind_down)
        raise


def refuse_coroutine_function(callback: object) -> None:
    """Nothing would await it, so all that it is given would be lost."""
    if getattr(getattr(callback, "__code__", None), "co_flags", 0) & _CO_COROUTINE:
        raise TypeError(f"{callback!r} is a coroutine function: use pinfold.aio")
